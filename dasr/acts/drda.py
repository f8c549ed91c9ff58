"""The derivation-rule/dialogue-act detector on word hypotheses (Chen, Wu and Liang, 2012)."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import log_softmax, softmax

from dasr.acts.counting import count, informativeness, numbered_features, unit_columns, unit_rows, vectors, weighed
from dasr.acts.detector import Arrays
from dasr.acts.estimator import estimator
from dasr.acts.features import FLATTENING, flattened
from dasr.acts.history import ActHistory
from dasr.acts.linear import minimise
from dasr.acts.options import DrdaFeatures
from dasr.acts.parser import Parser, parse
from dasr.acts.partial_sentences import Feature, PartialSentences, WholeSentences
from dasr.acts.sentence_detector import SentenceDetector, keywords_in
from dasr.acts.sentences import Sentence, classes_in
from dasr.acts.tuning import Weights, fit_weights, log_loss
from dasr.acts.turn import Dialogues, Turn, previous_labels
from dasr.core.arrays import FloatArray, IntArray
from dasr.lattice.hypothesis import Hypothesis

COSINE_FLOOR = 0.01  # added to a cosine before its log, before tuning
# In re-estimation:
PUBLISHED_SCALE = 8.0  # log odds for a cosine of 1 with a published column, which is where the weights start
HISTORY_SHARE = 0.7  # of the history's log probability, as a fixed offset
TRANSCRIPT_SHARE = 0.3  # of a turn, for its transcript beside its hypotheses
STEPS = 120


class _Evidence(NamedTuple):
    """Turns' terms before weighting."""

    lexical: FloatArray  # (turns, hypotheses, acts): cosines, or products with re-estimated columns
    entities: FloatArray  # (turns, hypotheses, acts), logs
    recogniser: FloatArray  # (turns, hypotheses, 1), logs

    def scores(self, weights: Weights) -> FloatArray:
        """The log of equation 1 without its history term, as (turns, acts)."""
        entities, recogniser = weights["entity"] * self.entities, weights["recogniser"] * self.recogniser
        if "cosine_floor" not in weights:  # re-estimated
            return (softmax(recogniser, axis=1) * (weights["lexical"] * self.lexical + entities)).sum(axis=1)
        return (weights["lexical"] * np.log(self.lexical + weights["cosine_floor"]) + entities + recogniser).max(axis=1)


@estimator
class Drda(SentenceDetector):
    """Classifies a turn by the derivation rules of its partial sentences, its entities and the acts before it.

    max_enumerated: the most optional words for which every partial sentence is parsed.
    rule_smoothings: candidates for the turns spread over all acts before a rule's entropy is taken.
        Dev data chooses; without it, or with re-estimation, the first is used. The paper's is 0.
    entity_smoothing: turns' worth of the overall rate of a class that is added to each act.
    history_weight: equation 21's, against 1 - history_weight for the lexical terms. Dev data tunes it from here.
    use_context: whether the history also holds the known preceding act. The paper's does not.
    parser: gives each token's phrase and tag.
    features: one of the paper's five sets.
    reestimation: how far the matrix may move from the published one, to tell the acts apart. 0 leaves it.

    `SentenceDetector` explains the other parameters.
    """

    max_enumerated: int = 4
    rule_smoothings: Sequence[float] = (1.0,)
    entity_smoothing: float = 1.0
    history_weight: float = 0.15
    use_context: bool = True
    parser: Parser = parse
    features: DrdaFeatures = "rules"
    reestimation: float = 0.0

    @property
    def _uses_classes(self) -> bool:
        return self.features != "keywords"

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        readings, acts = self._learn_words(turns, labels), len(self.classes_)
        self._set_partials()
        rules = cache(self.partials_.rules)
        self.rules_, rule_counts = count(readings, rules, acts)
        self.entity_rows_, counts = count(readings, classes_in, acts)
        self.entity_scores_ = _entity_scores(counts, np.bincount(labels), self.entity_smoothing)
        conditions = list(zip(map(self._context, turns), previous_labels(turns, labels), strict=True))
        self.history_ = ActHistory.count(((*pair, label) for pair, label in zip(conditions, labels, strict=True)), acts)

        candidates = self.rule_smoothings[: None if dev.turns and not self.reestimation else 1]
        matrices = [drda_matrix(rule_counts, one, self.features != "unweighted_rules") for one in candidates]
        if self.reestimation:
            sentences, shares, owners = self._examples(turns)
            history = np.log([self.history_.probabilities(*pair) for pair in conditions]) * bool(self.history_weight)
            examples = shares @ unit_rows(vectors(sentences, rules, self.rules_))
            sizes = np.asarray(shares.sum(axis=1)).ravel()
            examples = examples.multiply(1 / sizes[:, None]).tocsr()
            matrices = [self._reestimate(matrices[0], examples, sizes, np.array(labels)[owners], history[owners])]
        columns = [self._columns(matrix) for matrix in matrices]
        trials = [self._tune(dev, evidence, dev_labels) for evidence in self._evidence(dev.turns, columns)]
        best = int(np.argmin([log_loss(scores, dev_labels) for _, scores in trials]))
        weights, scores = trials[best]
        self.matrix_, self.columns_ = matrices[best], columns[best]
        self.weights_ = weights | {"rule_smoothing": candidates[best]}
        return scores

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        (evidence,) = self._evidence(dialogues.turns, [self.columns_])
        return self._in_context(dialogues, evidence, self.weights_)

    def _evidence_for(self, turn: Turn, label: int) -> Mapping[str, float]:
        rules = self.partials_.rules(self.reader_.read(turn.word_list(1)[0]))
        return weighed(rules, self.rules_, self.columns_[:, label])

    def state(self) -> tuple[dict[str, Any], Arrays]:
        conditions, history = self.history_.state()
        values = self._word_state() | {
            "rules": list(self.rules_),
            "entities": list(self.entity_rows_),
            "histories": conditions,
        }
        return values, {"matrix": self.matrix_, "entity_scores": self.entity_scores_, "history": history}

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self._restore_words(values)
        self._set_partials()
        self.rules_ = numbered_features(values["rules"])
        self.entity_rows_ = {name: row for row, name in enumerate(values["entities"])}
        self.matrix_, self.entity_scores_ = arrays["matrix"], arrays["entity_scores"]
        self.columns_ = self._columns(self.matrix_)
        self.history_ = ActHistory.restored(values["histories"], arrays["history"])

    def _set_partials(self) -> None:
        self.tree_ = PartialSentences(self.keywords_, self.parser, self.max_enumerated)
        self.partials_: PartialSentences | WholeSentences = (
            self.tree_ if self.features.endswith("rules") else WholeSentences(self._plain_features)
        )

    def _plain_features(self, sentence: Sentence) -> set[Feature]:
        """Keywords and classes. Partial sentences are features too, with each run of one token as one."""
        found: set[Feature] = {(token,) for token in keywords_in(sentence, self.keywords_)}
        if self.features == "partial_sentences":
            found.update(tuple(token for token, _ in groupby(partial)) for partial in self.tree_.partials(sentence))
        return found

    def _columns(self, matrix: FloatArray) -> FloatArray:
        return matrix if self.reestimation else unit_columns(matrix)

    def _context(self, turn: Turn) -> str | None:
        return turn.context if self.use_context else None

    def _examples(self, turns: Sequence[Turn]) -> tuple[list[Sentence], csr_matrix, list[int]]:
        """Distinct sentences, each example's shares of them, and its turn. A transcript is an example of its own."""
        numbers: dict[Sentence, int] = {}
        cells, owners = [], list[int]()
        for index, turn in enumerate(turns):
            lists = [(turn.word_list(self.train_hypotheses), 1.0)]
            if turn.word_transcript is not None:
                lists.append(((Hypothesis(turn.word_transcript),), TRANSCRIPT_SHARE))
            for hypotheses, weight in lists:
                for hypothesis, share in zip(hypotheses, flattened(hypotheses), strict=True):
                    column = numbers.setdefault(self.reader_.read(hypothesis), len(numbers))
                    cells.append((weight * share, len(owners), column))
                owners.append(index)
        values, rows, columns = zip(*cells, strict=True)
        return list(numbers), csr_matrix((values, (rows, columns))), owners

    def _reestimate(
        self, matrix: FloatArray, examples: csr_matrix, weights: FloatArray, labels: IntArray, history: FloatArray
    ) -> FloatArray:
        """Maximum conditional likelihood, with a Gaussian prior around the published columns."""
        start, rows = PUBLISHED_SCALE * unit_columns(matrix), np.arange(len(labels))

        def loss(columns: FloatArray) -> tuple[float, FloatArray]:
            logs, moved = log_softmax(examples @ columns + HISTORY_SHARE * history, axis=1), columns - start
            errors = np.exp(logs)
            errors[rows, labels] -= 1
            value = (moved**2).sum() / (2 * self.reestimation) - weights @ logs[rows, labels]
            return value, examples.T @ (weights[:, None] * errors) + moved / self.reestimation

        return minimise(loss, start, STEPS)

    def _tune(self, dev: Dialogues, evidence: _Evidence, labels: IntArray) -> tuple[dict[str, float], FloatArray]:
        odds = self.history_weight / (1 - self.history_weight)
        start = {"lexical": 4.0, "entity": 1.0, "history": 4.0 * odds, "recogniser": 1.0, "cosine_floor": COSINE_FLOOR}
        if self.reestimation:
            start = {"lexical": 1.0, "entity": 0.05, "history": HISTORY_SHARE * bool(odds), "recogniser": FLATTENING}
        history = self._history(dev, evidence.scores(start), start["history"])

        def scores(weights: Weights) -> FloatArray:
            return (evidence.scores(weights) + weights["history"] * history)[dev.asked]

        weights = fit_weights(scores, start, labels)
        return weights, self._in_context(dev, evidence, weights)

    def _evidence(self, turns: Sequence[Turn], matrices: Sequence[FloatArray]) -> list[_Evidence]:
        """Under each matrix. Their columns are scored side by side, so that a sentence is parsed once."""
        columns = np.hstack(matrices) if len(matrices) > 1 else matrices[0]
        reading = WholeSentences(self.partials_.rules) if self.reestimation else self.partials_

        def terms(sentence: Sentence) -> FloatArray:
            mentioned = [self.entity_rows_[name] for name in classes_in(sentence) if name in self.entity_rows_]
            cosines = reading.best_cosines(sentence, self.rules_, columns)
            return np.concatenate([cosines, self.entity_scores_[mentioned].sum(axis=0)])

        values, recogniser = self._by_hypothesis(turns, terms)
        *parts, entities = np.split(values, len(matrices) + 1, axis=2)
        return [_Evidence(part, entities, recogniser) for part in parts]

    def _history(self, dialogues: Dialogues, scores: FloatArray, weight: float) -> FloatArray:
        """log P(act | history) of every turn, given the act predicted for the one before from `scores` and its own."""
        history, decided = np.empty_like(scores), dict(dialogues.decided)
        for index, (turn, previous) in enumerate(zip(dialogues.turns, dialogues.previous, strict=True)):
            history[index] = np.log(self.history_.probabilities(self._context(turn), decided[previous]))
            decided[index] = int((scores[index] + weight * history[index]).argmax())
        return history

    def _in_context(self, dialogues: Dialogues, evidence: _Evidence, weights: Weights) -> FloatArray:
        scores, weight = evidence.scores(weights), weights["history"]
        return (scores + weight * self._history(dialogues, scores, weight))[dialogues.asked]


def drda_matrix(counts: FloatArray, smoothing: float, weighted: bool = True) -> FloatArray:
    """Equations 15 to 17, from counts as (rules, acts)."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    return informativeness(counts, smoothing)[:, None] * shares if weighted else shares


def _entity_scores(counts: FloatArray, act_turns: IntArray, smoothing: float) -> FloatArray:
    """The log of equation 20's factors, each over its class's overall rate.

    That division moves no act against another, but without it the maximum over hypotheses would favour
    those that miss an entity.
    """
    overall = counts.sum(axis=1, keepdims=True) / act_turns.sum()
    return np.log((counts + smoothing * overall) / (act_turns + smoothing) / overall)

"""The derivation-rule/dialogue-act detector on word hypotheses (Chen, Wu and Liang, 2012)."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import entr

from dasr.acts.detector import Arrays, Detector
from dasr.acts.entities import Entities, lower_case
from dasr.acts.history import ActHistory
from dasr.acts.parser import Parser, parse_english
from dasr.acts.partial_sentences import PartialSentences, Rule
from dasr.acts.sentences import Reader, Sentence, classes_in, least_confidence
from dasr.acts.tuning import Weights, fit_weights, log_loss
from dasr.acts.turn import OPENING, UNLABELLED, Dialogues, Turn, previous_labels
from dasr.core.arrays import FloatArray, IntArray
from dasr.lattice.hypothesis import Hypothesis

Feature = TypeVar("Feature", str, Rule)
Readings = Mapping[tuple[Sentence, int], float]  # (sentence, label) to its count, in turns

COSINE_FLOOR = 0.01  # added to a cosine before its log, before tuning
LEAST_POSTERIOR = 1e-30  # keeps its log finite


class _Evidence(NamedTuple):
    """Turns' terms before weighting. Short lists repeat their last hypothesis, which no maximum notices."""

    cosines: FloatArray  # (turns, hypotheses, acts)
    entities: FloatArray  # (turns, hypotheses, acts), logs
    recogniser: FloatArray  # (turns, hypotheses, 1), logs

    def scores(self, weights: Weights) -> FloatArray:
        """The log of equation 1 without its history term, as (turns, acts)."""
        lexical = weights["lexical"] * np.log(self.cosines + weights["cosine_floor"])
        return (lexical + weights["entity"] * self.entities + weights["recogniser"] * self.recogniser).max(axis=1)


class Drda(Detector):
    """Classifies a turn by the derivation rules of its partial sentences, its entities and the acts before it.

    classes: each entity class and its phrases.
    keywords: words that no partial sentence drops. None learns them.
    keyword_threshold: the least 1 - normalised entropy over acts of a learned keyword.
    filler_z: a word whose confidence has a lower z-score becomes a filler.
    max_enumerated: the most optional words for which every partial sentence is parsed.
    rule_smoothings: candidates for the turns spread over all acts before a rule's entropy is taken.
        Dev data chooses; without it, the first is used. The paper's is 0.
    entity_smoothing: turns' worth of the overall rate of a class that is added to each act.
    history_weight: equation 21's, against 1 - history_weight for the lexical terms. Dev data tunes it from here.
    use_context: whether the history also holds the known preceding act. The paper's does not.
    train_hypotheses, test_hypotheses: how many of a turn's best are read.
    parser: gives each token's phrase and tag.
    """

    def __init__(
        self,
        classes: Mapping[str, Sequence[str]] | None = None,
        keywords: Sequence[str] | None = None,
        keyword_threshold: float = 0.3,
        filler_z: float = -2.0,
        max_enumerated: int = 4,
        rule_smoothings: Sequence[float] = (1.0,),
        entity_smoothing: float = 1.0,
        history_weight: float = 0.15,
        use_context: bool = True,
        train_hypotheses: int = 5,
        test_hypotheses: int = 10,
        parser: Parser = parse_english,
    ) -> None:
        self.classes = classes
        self.keywords = keywords
        self.keyword_threshold = keyword_threshold
        self.filler_z = filler_z
        self.max_enumerated = max_enumerated
        self.rule_smoothings = rule_smoothings
        self.entity_smoothing = entity_smoothing
        self.history_weight = history_weight
        self.use_context = use_context
        self.train_hypotheses = train_hypotheses
        self.test_hypotheses = test_hypotheses
        self.parser = parser

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        recognised = (hypothesis for turn in turns for hypothesis in turn.words[: self.train_hypotheses])
        self.reader_ = Reader(Entities(self.classes or {}), least_confidence(recognised, self.filler_z))
        readings = self._readings(turns, labels)
        keywords = self._learn_keywords(readings) if self.keywords is None else lower_case(self.keywords)
        self.partials_ = PartialSentences(frozenset(keywords), self.parser, self.max_enumerated)
        self.rules_, rule_counts = self._count(readings, self.partials_.rules)
        self.entity_rows_, counts = self._count(readings, classes_in)
        self.entity_scores_ = _entity_scores(counts, np.bincount(labels), self.entity_smoothing)
        events = zip(map(self._context, turns), previous_labels(turns, labels), labels, strict=True)
        self.history_ = ActHistory.count(events, len(self.classes_))

        candidates = self.rule_smoothings[: None if dev.turns else 1]
        matrices = [drda_matrix(rule_counts, smoothing) for smoothing in candidates]
        trials = [self._tune(dev, evidence, dev_labels) for evidence in self._evidence(dev.turns, matrices)]
        best = int(np.argmin([log_loss(scores, dev_labels) for _, scores in trials]))
        weights, scores = trials[best]
        self.matrix_, self.weights_ = matrices[best], weights | {"rule_smoothing": candidates[best]}
        return scores

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        (evidence,) = self._evidence(dialogues.turns, [self.matrix_])
        return self._in_context(dialogues, evidence, self.weights_)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        values = {
            "least_confidence": self.reader_.least_confidence,
            "keywords": sorted(self.partials_.keywords),
            "rules": list(self.rules_),
            "entities": list(self.entity_rows_),
            "histories": list(self.history_.counts),
        }
        history = np.array(list(self.history_.counts.values()))
        return values, {"matrix": self.matrix_, "entity_scores": self.entity_scores_, "history": history}

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self.reader_ = Reader(Entities(self.classes or {}), values["least_confidence"])
        self.partials_ = PartialSentences(frozenset(values["keywords"]), self.parser, self.max_enumerated)
        self.rules_ = {tuple(rule): row for row, rule in enumerate(values["rules"])}
        self.entity_rows_ = {name: row for row, name in enumerate(values["entities"])}
        self.matrix_, self.entity_scores_ = arrays["matrix"], arrays["entity_scores"]
        self.history_ = ActHistory(dict(zip(map(tuple, values["histories"]), arrays["history"], strict=True)))

    def _context(self, turn: Turn) -> str | None:
        return turn.context if self.use_context else None

    def _readings(self, turns: Sequence[Turn], labels: list[int]) -> Readings:
        """A turn counts once, shared equally among its transcript and hypotheses."""
        readings: dict[tuple[Sentence, int], float] = defaultdict(float)
        for turn, label in zip(turns, labels, strict=True):
            hypotheses = list(turn.words[: self.train_hypotheses])
            if turn.word_transcript is not None:
                hypotheses.append(Hypothesis(turn.word_transcript))
            for hypothesis in hypotheses:
                readings[self.reader_.read(hypothesis), label] += 1 / len(hypotheses)
        return readings

    def _count(
        self, readings: Readings, features: Callable[[Sentence], Iterable[Feature]]
    ) -> tuple[dict[Feature, int], FloatArray]:
        """Each feature's row, and in how many turns of each act it occurs."""
        tally: dict[tuple[Feature, int], float] = defaultdict(float)
        for (sentence, label), share in readings.items():
            for feature in set(features(sentence)):
                tally[feature, label] += share
        rows = {feature: row for row, feature in enumerate(sorted({feature for feature, _ in tally}))}
        counts = np.zeros((len(rows), len(self.classes_)))
        for (feature, label), count in tally.items():
            counts[rows[feature], label] = count
        return rows, counts

    def _learn_keywords(self, readings: Readings) -> list[str]:
        """Words that point to few acts. The smoothing holds back the rarest."""
        rows, counts = self._count(readings, list)
        telling = informativeness(counts, smoothing=1)
        return [word for word, row in rows.items() if telling[row] >= self.keyword_threshold]

    def _tune(self, dev: Dialogues, evidence: _Evidence, labels: IntArray) -> tuple[dict[str, float], FloatArray]:
        odds = self.history_weight / (1 - self.history_weight)
        start = {"lexical": 4.0, "entity": 1.0, "history": 4.0 * odds, "recogniser": 1.0, "cosine_floor": COSINE_FLOOR}
        history = self._history(dev, evidence.scores(start), start["history"])

        def scores(weights: Weights) -> FloatArray:
            return (evidence.scores(weights) + weights["history"] * history)[dev.asked]

        weights = fit_weights(scores, start, labels)
        return weights, self._in_context(dev, evidence, weights)

    def _evidence(self, turns: Sequence[Turn], matrices: Sequence[FloatArray]) -> list[_Evidence]:
        """Under each matrix. Their columns are scored side by side, so that a sentence is parsed once."""
        columns = np.hstack(matrices)
        norms = np.linalg.norm(columns, axis=0)
        columns /= np.where(norms > 0, norms, 1)

        @cache
        def terms(sentence: Sentence) -> tuple[FloatArray, FloatArray]:
            mentioned = [self.entity_rows_[name] for name in classes_in(sentence) if name in self.entity_rows_]
            cosines = self.partials_.best_cosines(sentence, self.rules_, columns)
            return cosines, self.entity_scores_[mentioned].sum(axis=0)

        lists = [turn.words[: self.test_hypotheses] or (Hypothesis(()),) for turn in turns]
        shape = len(turns), max(map(len, lists), default=1)
        cosines, entities = np.empty((*shape, columns.shape[1])), np.empty((*shape, len(self.classes_)))
        posteriors = np.empty((*shape, 1))
        for index, hypotheses in enumerate(lists):
            for rank, hypothesis in enumerate(hypotheses):
                cosines[index, rank:], entities[index, rank:] = terms(self.reader_.read(hypothesis))
                posteriors[index, rank:] = hypothesis.posterior
        recogniser = np.log(np.maximum(posteriors, LEAST_POSTERIOR))
        return [_Evidence(part, entities, recogniser) for part in np.split(cosines, len(matrices), axis=2)]

    def _history(self, dialogues: Dialogues, scores: FloatArray, weight: float) -> FloatArray:
        """log P(act | history) of every turn, given the act predicted for the one before from `scores` and its own."""
        history = np.empty_like(scores)
        decided = {OPENING: OPENING, UNLABELLED: UNLABELLED}
        for index, (turn, previous) in enumerate(zip(dialogues.turns, dialogues.previous, strict=True)):
            history[index] = np.log(self.history_.probabilities(self._context(turn), decided[previous]))
            decided[index] = int((scores[index] + weight * history[index]).argmax())
        return history

    def _in_context(self, dialogues: Dialogues, evidence: _Evidence, weights: Weights) -> FloatArray:
        scores, weight = evidence.scores(weights), weights["history"]
        return (scores + weight * self._history(dialogues, scores, weight))[dialogues.asked]


def informativeness(counts: FloatArray, smoothing: float) -> FloatArray:
    """1 - each row's normalised entropy over acts (equation 16), after `smoothing` is spread evenly over them.

    Unsmoothed, a rule that one misrecognition produced has the greatest weight of all.
    """
    counts = counts + smoothing / counts.shape[1]
    entropy = entr(counts / counts.sum(axis=1, keepdims=True)).sum(axis=1)
    return np.maximum(1 - entropy / np.log(max(counts.shape[1], 2)), 0)


def drda_matrix(counts: FloatArray, smoothing: float) -> FloatArray:
    """Equations 15 to 17, from counts as (rules, acts)."""
    return informativeness(counts, smoothing)[:, None] * counts / counts.sum(axis=1, keepdims=True)


def _entity_scores(counts: FloatArray, act_turns: IntArray, smoothing: float) -> FloatArray:
    """The log of equation 20's factors, each over its class's overall rate.

    That division moves no act against another, but without it the maximum over hypotheses would favour
    those that miss an entity.
    """
    overall = counts.sum(axis=1, keepdims=True) / act_turns.sum()
    return np.log((counts + smoothing * overall) / (act_turns + smoothing) / overall)

"""The shared-plan paper's table over folds, and its models' use in recognition."""

from collections.abc import Iterator
from itertools import groupby
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.model_selection import GroupKFold

from dasr.acts.options import ActOptions
from dasr.core.arrays import IntArray, offsets_of
from dasr.core.errors import UserError, suggest
from dasr.core.files import write_json_lines
from dasr.dialogue.act_rescoring import ActModels
from dasr.dialogue.clauses import Clause, Labels, Plan, derive_subtasks
from dasr.dialogue.options import PlanOptions
from dasr.dialogue.shared_plan import ACT, RECOGNISED, TASKS, TRANSCRIBED, Corpus, Reading, SharedPlan
from dasr.lang.scoring import Errors, percent
from dasr.lang.text import scored_words
from dasr.pipeline.act_study import FINAL, Labelled, cross_validate
from dasr.pipeline.turns import CorpusTurns
from dasr.pipeline.work import WorkDir

HISTORIES = 0, 1, 3
IN_USE = Reading(1, labelled=False)  # the variant that rescores, and builds the exported trees
SHARES = 0.0, 0.2, 0.4, 0.6, 0.8  # of the acts' language models; dev data chooses
SOURCES = "transcribed", "recognised"
# Section 3.3 of the paper, with one utterance of history.
PAPER = {
    "majority label": (33.8, 27.32, 26.63, 27.65, 33.8),
    "transcribed, static, 1": (74.79, 59.96, 45.2, 48.94, 40.51),
    "recognised, static, 1": (59.38, 47.1, 39.22, 36.62, 44.19),
    "transcribed to recognised, static, 1": (59.81, 48.11, 39.98, 37.27, 43.75),
    "transcribed to recognised, oracle, 1": (78.52, 92.07, 67.69, 66.12, 54.69),
}


class PlanStudy:
    def __init__(self, work: WorkDir, turns: CorpusTurns, options: PlanOptions) -> None:
        self.work, self.options, self.classes = work, options, turns.classes
        rows = [
            (name, turn, u)
            for name in ("train", "dev", "test")
            for turn, u in zip(*turns.sets[name], strict=True)
            if u.act and u.dialogue and turn.word_transcript is not None
        ]
        rows.sort(key=lambda row: (row[2].dialogue, row[2].turn or 0))
        self.sets, self.turns = np.array([name for name, _, _ in rows]), [turn for _, turn, _ in rows]
        if options.system not in (roles := {u.role or "" for *_, u in rows}) or len(roles) < 2:
            hint = suggest(str(options.system), roles)
            raise UserError(f'plan.system: two roles need acts, "{options.system}" and another. {hint}')
        self.derived, labels = not all(u.subtask for *_, u in rows), list[Labels]()
        for _, group in groupby((u for *_, u in rows), lambda u: u.dialogue):
            acts, given = zip(*((str(u.act), str(u.subtask)) for u in group), strict=True)
            labels += map(
                Labels, acts, derive_subtasks(acts, options.opening, options.preparing) if self.derived else given
            )
        said = [
            Clause(u.id, str(u.dialogue), u.role == options.system, turn.word_transcript or ()) for _, turn, u in rows
        ]
        heard = [
            clause._replace(words=turn.word_list(1)[0].tokens) for clause, turn in zip(said, self.turns, strict=True)
        ]
        self.spoken = turns.source == "speech"
        if self.spoken and not all(turn.word_graph for turn in self.turns):
            raise UserError(
                f"The shared-plan models need every turn recognised. Set decode.train_utterances={len(rows)}."
            )
        self.corpus = Corpus(
            [said, heard] if self.spoken else [said], [sorted(set(own)) for own in zip(*labels, strict=True)]
        )
        self.labels = self.corpus.encode(labels)

    def run(self, acts: ActOptions) -> dict[str, Any]:
        figures: dict[str, Any] = {
            "clauses": self.corpus.size,
            "derived_subtasks": self.derived,
            "table": self._table(),
        }
        figures["paper"] = {name: dict(zip(TASKS, row, strict=True)) for name, row in PAPER.items()}
        source = len(self.corpus.versions) - 1
        if self.options.detectors:
            figures["table"][f"{SOURCES[source]}, static, detectors"] = {"DACu": self._detected(acts)}
        model = SharedPlan.train(self.corpus, IN_USE, source, np.flatnonzero(self.sets == "train"), self.labels)
        texts: dict[int, tuple[str, ...]] = {}
        if self.spoken:
            pairs = zip(*self.corpus.versions, strict=True)
            figures["word_error"] = Errors.sum(
                Errors.between(*(scored_words(c.words) for c in pair)) for pair in pairs
            ).rate
            figures["rescoring"], texts = self._rescore(model)
        for name in ("dev", "test"):
            write_json_lines(self.work.output(f"export/{name}/plans.jsonl"), self._plans(model, source, name, texts))
        return figures

    def _table(self) -> dict[str, dict[str, float]]:
        corpus, labels, folds = self.corpus, self.labels, self.options.folds
        if (count := len(set(corpus.dialogues.tolist()))) < folds:
            raise UserError(f"plan.folds is {folds}, but the corpus has only {count} dialogue(s).")
        splits = list(GroupKFold(folds).split(corpus.dialogues, groups=corpus.dialogues))
        readings = [Reading(history, labelled) for labelled in (False, True) for history in HISTORIES]
        jobs = [
            (source, reading, rest, held)
            for source in range(len(corpus.versions))
            for reading in readings
            for rest, held in splits
        ]
        hits: dict[str, IntArray] = {}
        for own in self.work.executor.spread(lambda job: list(_fold(corpus, labels, *job)), jobs, "folds"):
            for variant, right in own:
                hits[variant] = hits.get(variant, 0) + right
        truths = [self.labels[corpus.by_system == task.by_system, task.target] for task in TASKS.values()]
        hits = {"majority label": np.array([np.bincount(truth).max() for truth in truths])} | dict(
            sorted(hits.items(), key=_order)
        )
        return {
            variant: {
                name: percent(int(count), len(truth)) for name, count, truth in zip(TASKS, own, truths, strict=True)
            }
            for variant, own in hits.items()
        }

    def _detected(self, options: ActOptions) -> float:
        """DACu, beyond the paper."""
        acts = [self.corpus.names[ACT][label] for label in self.labels[:, ACT]]
        own = Labelled(self.turns, acts, [clause.dialogue for clause in self.corpus.versions[TRANSCRIBED]])
        options = options.model_copy(update={"folds": self.options.folds, "fold_by": "dialogue", "compare": []})
        roles = cross_validate([own], self.classes, options, self.work.executor)["roles"]
        return round(fmean(roles[turn.role or ""][FINAL] for turn in self.turns if turn.role != self.options.system), 2)

    def _rescore(self, model: SharedPlan) -> tuple[dict[str, Any], dict[int, tuple[str, ...]]]:
        """The error on dev and test without the predicted acts and with them, and the words of the better on dev."""
        corpus, lexicon, readout = self.corpus, self.work.lexicon(), self.work.readout("words")
        train, held = np.flatnonzero(self.sets == "train"), np.flatnonzero(self.sets != "train")
        sentences = [lexicon.encode(" ".join(corpus.versions[TRANSCRIBED][index].words)) for index in train.tolist()]
        lms = ActModels(
            sentences, self.labels[train, ACT], len(corpus.names[ACT]), len(lexicon.words), self.options.order
        )
        predicted = [model.scores(name, RECOGNISED, held, None) for name in ("DAPs", "DAPu")]
        priors = log_softmax(np.where(corpus.by_system[held, None], *predicted), axis=1)
        lists = [self.turns[index].word_list(self.options.hypotheses) for index in held]
        hypotheses, offsets = [one for own in lists for one in own], offsets_of(list(map(len, lists)))
        words = [np.array([lexicon.ids.get(token, 0) for token in one.tokens], np.int64) for one in hypotheses]
        scale, penalty = readout.weights.acoustic_scale, readout.weights.insertion_penalty
        totals = np.array([scale * one.acoustic + one.graph - penalty * len(one.tokens) for one in hypotheses])
        totals = totals + lms.gains(words, priors.repeat(np.diff(offsets), axis=0), SHARES)
        choices = np.array([own.argmax(axis=1) for own in np.split(totals, offsets[1:-1], axis=1)]).T
        texts = [{int(i): own[k].tokens for i, own, k in zip(held, lists, row, strict=True)} for row in choices]

        def error(chosen: dict[int, tuple[str, ...]], name: str) -> float:
            pairs = ((corpus.versions[TRANSCRIBED][i].words, own) for i, own in chosen.items() if self.sets[i] == name)
            return Errors.sum(Errors.between(*map(scored_words, pair)) for pair in pairs).rate

        best = 1 + int(np.argmin([error(own, "dev") for own in texts[1:]]))
        rates = {name: {"without": error(texts[0], name), "with": error(texts[best], name)} for name in ("dev", "test")}
        used = rates["dev"]["with"] < rates["dev"]["without"]
        return {"word_error": rates, "share": SHARES[best], "used": used}, texts[best * used]

    def _plans(
        self, model: SharedPlan, source: int, name: str, texts: dict[int, tuple[str, ...]]
    ) -> Iterator[dict[str, Any]]:
        chosen = np.flatnonzero(self.sets == name)
        labels, clauses = model.labels(source, chosen), self.corpus.versions[source]
        for dialogue, indexes in groupby(chosen.tolist(), lambda index: clauses[index].dialogue):
            plan = Plan()
            for index in indexes:
                names = (own[label] for own, label in zip(self.corpus.names, labels[index], strict=True))
                plan.add(clauses[index]._replace(words=texts.get(index, clauses[index].words)), Labels(*names))
            yield {"dialogue": dialogue, "subtasks": plan.subtasks}


def _fold(
    corpus: Corpus, labels: IntArray, source: int, reading: Reading, rest: IntArray, held: IntArray
) -> Iterator[tuple[str, IntArray]]:
    """Each variant that these models serve, and its right answers in each task."""
    model = SharedPlan.train(corpus, reading, source, rest, labels)
    truths = [labels[held[corpus.by_system[held] == task.by_system], task.target] for task in TASKS.values()]
    for tested in range(source, len(corpus.versions)):
        speech = " to ".join(dict.fromkeys([SOURCES[source], SOURCES[tested]]))
        for decoding in ("dynamic", "oracle") if reading.labelled else ("static",):
            guesses = model.decode(tested, held, labels if decoding == "oracle" else None).values()
            right = [np.count_nonzero(own == truth) for own, truth in zip(guesses, truths, strict=True)]
            yield f"{speech}, {decoding}, {reading.history}", np.array(right)


def _order(item: tuple[str, IntArray]) -> tuple[int, int, str]:
    speech, decoding, history = item[0].split(", ")
    return [*SOURCES, " to ".join(SOURCES)].index(speech), ["static", "dynamic", "oracle"].index(decoding), history

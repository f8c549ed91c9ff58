"""One-versus-rest SVMs on phone hypotheses, with a string kernel (Sadohara and others)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from scipy.special import softmax
from sklearn import config_context
from sklearn.svm import SVC

from dasr.acts.detector import Arrays, Detector
from dasr.acts.soft_match import soft_match
from dasr.acts.string_kernel import String, StringKernel, Strings
from dasr.acts.tuning import Weights, fit_weights, log_loss
from dasr.acts.turn import OPENING, UNLABELLED, Dialogues, Turn, previous_labels
from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.lattice.hypothesis import Hypothesis

START, END = "<s>", "</s>"
SHARPNESS = 3.0  # log odds for a unit of margin, before tuning
BATCH_TURNS = 256  # turns whose kernel values are held at once
TOLERANCE = 0.01  # of the solver, in units of the margin


class _Example(NamedTuple):
    string: String
    context: int
    label: int


class _Machines(NamedTuple):
    """One SVM an act, over common support vectors."""

    columns: IntArray  # (support,): each one's column of the kernel values
    contexts: IntArray  # (support,)
    coefficients: FloatArray  # (support, acts)
    intercepts: FloatArray  # (acts,)


class PhoneSvm(Detector):
    """Classifies a turn by the gapped subsequences of its phone hypotheses, and by the preceding act.

    max_length, decay: the longest subsequence (the paper's p), and the weight of a skipped phone (lambda).
    softness: 0 matches phones exactly; 1 matches them as the recogniser confuses them.
    mark_ends: whether strings get a start and an end symbol, so that subsequences near either end stand apart.
    length_weight: how much of the kernel depends on the strings being about as long. The paper has neither.
    cost: the SVMs' C.
    context_weights: candidates for a in the kernel's factor (1 - a) + a * [same preceding act].
        Dev data chooses; without it, the first is used. The paper's is 1.
    acoustic_scale: on log-likelihoods, before they weight the hypotheses. Dev data tunes it from here.
    train_hypotheses, test_hypotheses: how many of a turn's best are read.
    max_strings: the cap on training strings. The Gram matrices take 12 * max_strings ** 2 bytes at most.
    """

    def __init__(
        self,
        max_length: int = 4,
        decay: float = 0.7,
        softness: float = 1.0,
        mark_ends: bool = True,
        length_weight: float = 0.5,
        cost: float = 10.0,
        context_weights: Sequence[float] = (0.3,),
        acoustic_scale: float = 0.05,
        train_hypotheses: int = 5,
        test_hypotheses: int = 10,
        max_strings: int = 6000,
        n_jobs: int = 1,
    ) -> None:
        self.max_length = max_length
        self.decay = decay
        self.softness = softness
        self.mark_ends = mark_ends
        self.length_weight = length_weight
        self.cost = cost
        self.context_weights = context_weights
        self.acoustic_scale = acoustic_scale
        self.train_hypotheses = train_hypotheses
        self.test_hypotheses = test_hypotheses
        self.max_strings = max_strings
        self.n_jobs = n_jobs

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        self._learn_symbols(turns)
        counts = self._examples(turns, labels)
        examples = list(counts)
        strings = self.kernel_.prepare([example.string for example in examples])
        gram = self.kernel_.gram(strings, effective_n_jobs(self.n_jobs))
        dev_values = list(self._kernel_values(dev.turns, strings))

        varied = len({example.context for example in examples}) > 1
        candidates = self.context_weights[: None if dev.turns else 1] if varied else [0.0]
        trials = []
        for context_weight in candidates:
            machines = self._solve(gram, strings.numbers, counts, context_weight)
            weights, scores = self._tune(machines, context_weight, dev, dev_values, dev_labels)
            trials.append((machines, weights, scores))
        machines, self.weights_, scores = min(trials, key=lambda trial: log_loss(trial[2], dev_labels))

        by_column = dict(zip(strings.numbers.tolist(), (example.string for example in examples), strict=True))
        self._keep([by_column[column] for column in machines.columns], *machines[1:])
        return scores

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        values = self._kernel_values(dialogues.turns, self.support_)
        return _weighted(*self._margins(self.machines_, self.weights_, dialogues, values), self.weights_)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {
            "match": self.kernel_.match,
            "symbols": self.support_.symbols,
            "offsets": self.support_.offsets,
            **self.machines_._asdict(),
        }
        return {"phones": list(self.phones_), "contexts": list(self.contexts_)}, arrays

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self.phones_, self.contexts_ = _numbered(values["phones"]), _numbered(values["contexts"])
        self.kernel_ = self._kernel(arrays["match"])
        strings = [tuple(part.tolist()) for part in np.split(arrays["symbols"], arrays["offsets"][1:-1])]
        machines = _Machines(*(arrays[name] for name in _Machines._fields))
        self._keep([strings[column] for column in machines.columns], *machines[1:])

    def _keep(self, support: list[String], contexts: IntArray, coefficients: FloatArray, biases: FloatArray) -> None:
        self.support_ = self.kernel_.prepare(support)
        self.machines_ = _Machines(self.support_.numbers, contexts, coefficients, biases)

    def _learn_symbols(self, turns: Sequence[Turn]) -> None:
        heard = {phone for turn in turns for phones in self._readings(turn) for phone in phones}
        self.phones_ = _numbered(heard | {START, END})
        self.contexts_ = _numbered(turn.context for turn in turns if turn.context is not None)
        pairs = [
            (self._encode(turn.phone_transcript), self._encode(turn.phones[0].tokens))
            for turn in turns
            if turn.phone_transcript and turn.phones
        ]
        self.kernel_ = self._kernel(soft_match(pairs, len(self.phones_), self.softness))

    def _kernel(self, match: FloatArray) -> StringKernel:
        return StringKernel(match, self.decay, self.max_length, self.length_weight)

    def _readings(self, turn: Turn) -> list[tuple[str, ...]]:
        transcript = [] if turn.phone_transcript is None else [turn.phone_transcript]
        return transcript + [hypothesis.tokens for hypothesis in turn.phones[: self.train_hypotheses]] or [()]

    def _encode(self, phones: Sequence[str]) -> String:
        marked = (START, *phones, END) if self.mark_ends else phones
        return tuple(self.phones_.get(phone, len(self.phones_)) for phone in marked)

    def _context(self, turn: Turn, previous_act: int) -> int:
        """The known preceding act, numbered after the classified acts; or else the previous turn's."""
        if turn.context is None:
            return previous_act
        return len(self.classes_) + self.contexts_.get(turn.context, len(self.contexts_))

    def _examples(self, turns: Sequence[Turn], labels: list[int]) -> Counter[_Example]:
        """Distinct examples and their counts. The cap drops the worst hypotheses first, evenly from every act."""
        sizes, seen = Counter(labels), Counter[int]()
        ranked = []
        for turn, label, previous in zip(turns, labels, previous_labels(turns, labels), strict=True):
            for rank, phones in enumerate(self._readings(turn)):
                example = _Example(self._encode(phones), self._context(turn, previous), label)
                ranked.append((rank, seen[label] / sizes[label], example))
            seen[label] += 1
        counts = Counter[_Example]()
        for *_, example in sorted(ranked):
            if len(counts) < self.max_strings or example in counts:
                counts[example] += 1
        return counts

    def _solve(
        self, gram: FloatArray, columns: IntArray, counts: Counter[_Example], context_weight: float
    ) -> _Machines:
        contexts = np.array([example.context for example in counts])
        labels = np.array([example.label for example in counts])
        repeats = np.array(list(counts.values()), dtype=np.float64)
        factors = {context: _context_factor(contexts, context, context_weight) for context in set(contexts.tolist())}
        matrix = np.empty((len(counts), len(counts)))  # float64, which libsvm reads without a copy
        for row, (column, context) in enumerate(zip(columns, contexts.tolist(), strict=True)):
            np.multiply(gram[column].take(columns), factors[context], out=matrix[row])
        coefficients = np.zeros((len(counts), len(self.classes_)))

        def solve(label: int) -> float:
            positive = labels == label
            if positive.all() or not positive.any():
                return 1.0 if positive.any() else -1.0
            with config_context(assume_finite=True):
                svm = SVC(C=self.cost, kernel="precomputed", tol=TOLERANCE, cache_size=50, random_state=0)
                svm.fit(matrix, positive, sample_weight=repeats)
            coefficients[svm.support_, label] = svm.dual_coef_[0]
            return float(svm.intercept_[0])

        with ThreadPoolExecutor(effective_n_jobs(self.n_jobs)) as pool:
            intercepts = np.array(list(pool.map(solve, range(len(self.classes_)))))
        support = coefficients.any(axis=1)
        return _Machines(columns[support], contexts[support], coefficients[support], intercepts)

    def _tune(
        self, machines: _Machines, context_weight: float, dev: Dialogues, values: list[FloatArray], labels: IntArray
    ) -> tuple[dict[str, float], FloatArray]:
        start = {"sharpness": SHARPNESS, "acoustic_scale": self.acoustic_scale}
        fixed = {"context_weight": context_weight}
        margins, acoustic = self._margins(machines, start | fixed, dev, values)
        weights = fit_weights(lambda weights: _weighted(margins, acoustic, weights), start, labels) | fixed
        return weights, _weighted(*self._margins(machines, weights, dev, values), weights)

    def _hypotheses(self, turn: Turn) -> Sequence[Hypothesis]:
        return turn.phones[: self.test_hypotheses] or (Hypothesis(()),)

    def _kernel_values(self, turns: Sequence[Turn], columns: Strings) -> Iterator[FloatArray]:
        """For each turn, (hypotheses, columns)."""
        for first in range(0, len(turns), BATCH_TURNS):
            lists = [self._hypotheses(turn) for turn in turns[first : first + BATCH_TURNS]]
            rows = self.kernel_.prepare([self._encode(hypothesis.tokens) for some in lists for hypothesis in some])
            values = self.kernel_.cross(rows, columns, effective_n_jobs(self.n_jobs))
            for numbers in np.split(rows.numbers, offsets_of([len(some) for some in lists])[1:-1]):
                yield values[numbers]

    def _margins(
        self, machines: _Machines, weights: Weights, dialogues: Dialogues, values: Iterable[FloatArray]
    ) -> tuple[FloatArray, FloatArray]:
        """Margins as (turns, hypotheses, acts) and log-likelihoods as (turns, hypotheses), -inf past a list's end."""
        shape = len(dialogues.turns), max((len(self._hypotheses(turn)) for turn in dialogues.turns), default=1)
        margins, acoustic = np.zeros((*shape, len(self.classes_))), np.full(shape, -np.inf)
        decided = {OPENING: OPENING, UNLABELLED: UNLABELLED}
        for index, (turn, similarity) in enumerate(zip(dialogues.turns, values, strict=True)):
            context = self._context(turn, decided[dialogues.previous[index]])
            factor = _context_factor(machines.contexts, context, weights["context_weight"])
            used = slice(len(similarity))
            margins[index, used] = (similarity[:, machines.columns] * factor) @ machines.coefficients
            margins[index, used] += machines.intercepts
            acoustic[index, used] = [hypothesis.acoustic for hypothesis in self._hypotheses(turn)]
            decided[index] = int(_weighted(margins[index], acoustic[index], weights).argmax())
        return margins[dialogues.asked], acoustic[dialogues.asked]


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(sorted(set(names)))}


def _context_factor(contexts: IntArray, context: int, weight: float) -> FloatArray:
    """Equation 10's delta, backed off."""
    return np.where(contexts == context, 1.0, 1.0 - weight)


def _weighted(margins: FloatArray, acoustic: FloatArray, weights: Weights) -> FloatArray:
    """Equation 13, with the hypotheses' shares summing to 1 so that turns are comparable."""
    present = np.isfinite(acoustic)
    scaled = weights["acoustic_scale"] * np.where(present, acoustic, 0)
    shares = softmax(np.where(present, scaled, np.finfo(np.float64).min), axis=-1)
    return weights["sharpness"] * np.einsum("...h,...ha->...a", shares, margins)

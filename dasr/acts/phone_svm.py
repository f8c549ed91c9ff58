"""One-versus-rest SVMs on phone hypotheses, with a string kernel (Sadohara and others)."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, combinations
from typing import Any

import numpy as np
from scipy.special import softmax

from dasr.acts.detector import Arrays, Detector
from dasr.acts.estimator import estimator, threads_of
from dasr.acts.lattice_kernel import expected_sums
from dasr.acts.machines import Examples, LandmarkSpace, Machines, solve_exactly
from dasr.acts.options import SvmForm
from dasr.acts.soft_match import soft_match
from dasr.acts.string_kernel import String, StringKernel, Strings
from dasr.acts.tuning import Weights, fit_weights, log_loss
from dasr.acts.turn import Dialogues, Turn, previous_labels
from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.core.device import CPU, Device, TorchDevice
from dasr.lang.text import BEGIN, END
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.token_graph import NO_TOKEN, TokenGraph

SHARPNESS = 3.0  # log odds for a unit of margin, before tuning
GPU_THREADS = 8  # this many compute the kernel faster than an H100 does
BATCH_TURNS = 1024  # turns whose kernel values are held at once
MOST_PHONES = 1200  # in the hypotheses read of one turn; the best is always read
LONGEST = 400  # phones kept of a training string, since a pair costs the product of its lengths
TRANSCRIPT_SHARE = 0.3  # of a turn, for its transcript beside its hypotheses, in the landmark form
FLATTENING = 0.25  # the power of the posteriors, where hypotheses have no acoustic scores

Solver = Callable[[float], Machines]  # from a context weight


@estimator
class PhoneSvm(Detector):
    """Classifies a turn by the gapped subsequences of its phone hypotheses, and by the preceding act.

    max_length, decay: the longest subsequence (the paper's p), and the weight of a skipped phone (lambda).
    softness: 0 matches phones exactly; 1 matches them as the recogniser confuses them.
    mark_ends: whether strings get a start and an end symbol, so that subsequences near either end stand apart.
    length_weight: how much of the kernel depends on the strings being about as long. The paper has neither.
    cost: the exact SVMs' C.
    context_weights: candidates for a in the kernel's factor (1 - a) + a * [same preceding act].
        Dev data chooses; without it, the first is used. The paper's is 1.
    acoustic_scale: on log-likelihoods, before they weight the hypotheses. Dev data tunes it from here.
    train_hypotheses, test_hypotheses: how many of a turn's best are read.
    max_strings: the exact form's cap on training strings. Its Gram matrices take 12 * max_strings ** 2 bytes at most.
    form: "exact", "landmarks", or "auto", which is exact unless the cap would drop a turn's best hypothesis.
    landmarks, landmark_cost: the strings that span the landmark form, and its C.
    lattices: whether a turn with a phone lattice is classified by the kernel's expectation over all of it.
    device: where training computes kernel values, if it has fewer than GPU_THREADS threads.
    """

    max_length: int = 4
    decay: float = 0.7
    softness: float = 1.0
    mark_ends: bool = True
    length_weight: float = 0.5
    cost: float = 10.0
    context_weights: Sequence[float] = (0.3,)
    acoustic_scale: float = 0.05
    train_hypotheses: int = 5
    test_hypotheses: int = 10
    max_strings: int = 6000
    n_jobs: int = 1
    form: SvmForm = "auto"
    landmarks: int = 1500
    landmark_cost: float = 0.3
    lattices: bool = False
    device: str = "cpu"

    def _fit(self, turns: Sequence[Turn], labels: list[int], dev: Dialogues, dev_labels: IntArray) -> FloatArray:
        self._learn_symbols(turns)
        device = CPU if self.device == "cpu" or threads_of(self.n_jobs) >= GPU_THREADS else TorchDevice(self.device)
        contexts = list(map(self._context, turns, previous_labels(turns, labels)))
        best = {(phones, *key) for turn, *key in zip(turns, contexts, labels, strict=True) for phones in _said(turn, 1)}
        exact = self.form == "exact" or (self.form == "auto" and len(best) <= self.max_strings)
        strings, solve = (self._exact if exact else self._by_landmarks)(turns, contexts, labels, device)
        dev_values = list(self._kernel_values(dev.turns, strings, device))

        candidates = self.context_weights[: None if dev.turns else 1] if len(set(contexts)) > 1 else [0.0]
        trials = []
        for context_weight in candidates:
            machines = solve(context_weight)
            trials.append((machines, *self._tune(machines, context_weight, dev, dev_values, dev_labels)))
        # Errors count too, since log loss alone would shun a context that is predicted, and sometimes wrong.
        losses = [log_loss(scores, dev_labels) + (scores.argmax(axis=1) != dev_labels).sum() for *_, scores in trials]
        machines, self.weights_, scores = trials[int(np.argmin(losses))]
        self._keep(strings.symbols, strings.offsets, machines)
        return scores

    def _scores(self, dialogues: Dialogues) -> FloatArray:
        values = self._kernel_values(dialogues.turns, self.support_, CPU)
        return _weighted(*self._margins(self.machines_, self.weights_, dialogues, values), self.weights_)

    def _evidence_for(self, turn: Turn, label: int) -> Mapping[str, float]:
        """The margin that each subsequence of two phones or more brings, among those that skip two at most."""
        phones = self._marked(self._hypotheses(turn)[0].tokens[:MOST_PHONES])
        found: dict[tuple[str, ...], float] = defaultdict(float)
        for first in range(len(phones)):
            for size in range(1, self.max_length):
                for rest in combinations(range(first + 1, min(first + size + 3, len(phones))), size):
                    found[tuple(phones[i] for i in (first, *rest))] += self.decay ** (rest[-1] - first - size)
        kernel, support, whole = self.kernel_, self.support_, self.kernel_.prepare([self._numbers(phones)])
        parts, levels = Strings(list(map(self._numbers, found))), [len(part) - 1 for part in found]
        sums = kernel.sums(parts, parts.numbers, support, slice(None))[np.arange(len(found)), levels]
        sums *= whole.scales[0, levels, None] * support.scales.T[levels]
        dialogues = Dialogues([turn], self.memo_key_)
        previous = self.labels_of(self.predict([turn.previous]).tolist())[0] if turn.previous else dialogues.previous[0]
        weights = self.machines_.weights(self._context(turn, int(previous)), self.weights_["context_weight"])
        margins = (sums * kernel.length_factors(whole.lengths, support.lengths)) @ weights[:, label]
        return {" ".join(part): count * float(m) for (part, count), m in zip(found.items(), margins, strict=True)}

    def state(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {"match": self.kernel_.match, "symbols": self.support_.symbols, "offsets": self.support_.offsets}
        arrays |= {name: getattr(self.machines_, name) for name in Machines.__match_args__}
        return {"phones": list(self.phones_), "contexts": list(self.contexts_)}, arrays

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> None:
        self.phones_, self.contexts_ = _numbered(values["phones"]), _numbered(values["contexts"])
        self.kernel_ = self._kernel(arrays["match"])
        self._keep(arrays["symbols"], arrays["offsets"], Machines(*(arrays[name] for name in Machines.__match_args__)))

    def _keep(self, symbols: IntArray, offsets: IntArray, machines: Machines) -> None:
        """Of these strings, the ones that `machines` need."""
        strings = [tuple(part.tolist()) for part in np.split(symbols, offsets[1:-1])]
        self.support_ = self.kernel_.prepare([strings[column] for column in machines.columns])
        self.machines_ = replace(machines, columns=self.support_.numbers)

    def _learn_symbols(self, turns: Sequence[Turn]) -> None:
        heard = {phone for turn in turns for phones in _said(turn, self.train_hypotheses) for phone in phones}
        self.phones_ = _numbered(heard | {BEGIN, END})
        self.contexts_ = _numbered(turn.context for turn in turns if turn.context is not None)
        pairs = [
            (self._encode(turn.phone_transcript), self._encode(turn.phones[0].tokens))
            for turn in turns
            if turn.phone_transcript and turn.phones
        ]
        self.kernel_ = self._kernel(soft_match(pairs, len(self.phones_), self.softness))

    def _kernel(self, match: FloatArray) -> StringKernel:
        return StringKernel(match, self.decay, self.max_length, self.length_weight)

    def _marked(self, phones: Sequence[str]) -> Sequence[str]:
        return (BEGIN, *phones, END) if self.mark_ends else phones

    def _numbers(self, phones: Sequence[str]) -> String:
        return tuple([self.phones_.get(phone, len(self.phones_)) for phone in phones])

    def _encode(self, phones: Sequence[str]) -> String:
        return self._numbers(self._marked(phones))

    def _context(self, turn: Turn, previous_act: int) -> int:
        """The known preceding act, numbered after the classified acts; or else the previous turn's."""
        if turn.context is None:
            return previous_act
        return len(self.classes_) + self.contexts_.get(turn.context, len(self.contexts_))

    def _exact(
        self, turns: Sequence[Turn], contexts: list[int], labels: list[int], device: Device
    ) -> tuple[Strings, Solver]:
        """Each hypothesis is an example. The cap drops the worst hypotheses first, evenly from every act."""
        sizes, seen = Counter(labels), Counter[int]()
        ranked = []
        for turn, context, label in zip(turns, contexts, labels, strict=True):
            for rank, phones in enumerate(_said(turn, self.train_hypotheses)):
                ranked.append((rank, seen[label] / sizes[label], (self._encode(phones), context, label)))
            seen[label] += 1
        counts = Counter[tuple[String, int, int]]()
        for *_, example in sorted(ranked):
            if len(counts) < self.max_strings or example in counts:
                counts[example] += 1
        own_strings, own_contexts, own_labels = zip(*counts, strict=True)
        repeats = np.array(list(counts.values()), float)
        examples = Examples(np.array(own_contexts), np.array(own_labels), repeats, len(self.classes_))
        strings, jobs = self.kernel_.prepare(own_strings), threads_of(self.n_jobs)
        gram = self.kernel_.gram(strings, jobs, device)
        return strings, lambda weight: solve_exactly(gram, strings.numbers, examples, weight, self.cost, jobs)

    def _by_landmarks(
        self, turns: Sequence[Turn], contexts: list[int], labels: list[int], device: Device
    ) -> tuple[Strings, Solver]:
        """A turn is one example, the average of its hypotheses, and its transcript is a lighter one.

        Landmarks are best hypotheses, drawn at random, and more often from rare acts.
        """
        draws = np.random.default_rng(0).exponential(size=len(turns)) * np.bincount(labels)[labels] ** 0.5
        drawn = dict.fromkeys(self._hypotheses(turns[index])[0].tokens[:LONGEST] for index in np.argsort(draws))
        strings = self.kernel_.prepare([self._encode(phones) for phones in list(drawn)[: self.landmarks]])

        weights: dict[tuple[int, int, tuple[Hypothesis, ...]], float] = defaultdict(float)
        for turn, context, label in zip(turns, contexts, labels, strict=True):
            weights[context, label, turn.phones[: self.train_hypotheses]] += 1
            if turn.phone_transcript is not None:
                weights[context, label, (Hypothesis(turn.phone_transcript),)] += TRANSCRIPT_SHARE
        keys = sorted(weights, key=lambda key: key[0])
        lists, values = [Turn("", (), key[2]) for key in keys], np.empty((len(keys), len(strings)), np.float32)
        for row, (turn, own) in enumerate(zip(lists, self._kernel_values(lists, strings, device), strict=True)):
            values[row] = _shares(self._likelihoods(turn), self.acoustic_scale) @ own
        own_contexts, own_labels = np.array([key[:2] for key in keys]).T
        examples = Examples(own_contexts, own_labels, np.array([weights[key] for key in keys]), len(self.classes_))
        space = LandmarkSpace(self.kernel_.gram(strings, threads_of(self.n_jobs), device), values, examples)
        return strings, lambda weight: space.solve(weight, self.landmark_cost)

    def _tune(
        self, machines: Machines, context_weight: float, dev: Dialogues, values: list[FloatArray], labels: IntArray
    ) -> tuple[dict[str, float], FloatArray]:
        start = {"sharpness": SHARPNESS, "acoustic_scale": self.acoustic_scale}
        fixed = {"context_weight": context_weight}
        margins, acoustic = self._margins(machines, start | fixed, dev, values)
        weights = fit_weights(lambda weights: _weighted(margins, acoustic, weights), start, labels) | fixed
        return weights, _weighted(*self._margins(machines, weights, dev, values), weights)

    def _hypotheses(self, turn: Turn) -> Sequence[Hypothesis]:
        some = turn.phones[: self.test_hypotheses] or (Hypothesis(()),)
        return some[: max(1, sum(total <= MOST_PHONES for total in accumulate(len(one.tokens) for one in some)))]

    def _likelihoods(self, turn: Turn) -> FloatArray:
        """Of the hypotheses. Posteriors stand in for acoustic scores that a list lacks."""
        hypotheses = self._hypotheses(turn)
        if any(hypothesis.acoustic for hypothesis in hypotheses) or not self.acoustic_scale:
            return np.array([hypothesis.acoustic for hypothesis in hypotheses])
        return np.log([hypothesis.posterior + 1e-30 for hypothesis in hypotheses]) * FLATTENING / self.acoustic_scale

    def _kernel_values(self, turns: Sequence[Turn], columns: Strings, device: Device) -> Iterator[FloatArray]:
        """For each turn, (hypotheses, columns); or one row, for its lattice."""
        for first in range(0, len(turns), BATCH_TURNS):
            batch = turns[first : first + BATCH_TURNS]
            lists = list(map(self._hypotheses, batch))
            rows = self.kernel_.prepare([self._encode(hypothesis.tokens) for some in lists for hypothesis in some])
            graphs = [turn.phone_graph if self.lattices else None for turn in batch]
            if not all(graphs):
                values = self.kernel_.cross(rows, columns, threads_of(self.n_jobs), device)
            numbers = np.split(rows.numbers, offsets_of([len(some) for some in lists])[1:-1])
            for graph, some, own in zip(graphs, lists, numbers, strict=True):
                if graph:  # its norms and its length are its best hypotheses', on average
                    shares = _shares(np.log([hypothesis.posterior + 1e-30 for hypothesis in some]), 1)[None]
                    sums, sizes = self._lattice_sums(graph, columns)[None], shares @ rows.lengths[own]
                    yield self.kernel_.normalised(sums, shares @ rows.scales[own], sizes, columns, slice(None))
                else:
                    yield values[own]

    def _lattice_sums(self, graph: TokenGraph, columns: Strings) -> FloatArray:
        symbols, end = np.array([*self._numbers(graph.tokens), NO_TOKEN])[graph.label], graph.target.max(initial=0) + 1
        first, last = self._numbers((BEGIN, END)) if self.mark_ends else (NO_TOKEN, NO_TOKEN)
        source, target = np.r_[0, graph.source + 1, end], np.r_[1, graph.target + 1, end + 1]
        arcs = source, target, np.r_[first, symbols, last], np.r_[1, graph.probability, 1]
        return expected_sums(self.kernel_, *arcs, columns)

    def _margins(
        self, machines: Machines, weights: Weights, dialogues: Dialogues, values: Iterable[FloatArray]
    ) -> tuple[FloatArray, FloatArray]:
        """Margins as (turns, hypotheses, acts) and log-likelihoods as (turns, hypotheses), -inf past a list's end."""
        shape = len(dialogues.turns), max((len(self._hypotheses(turn)) for turn in dialogues.turns), default=1)
        margins, acoustic = np.zeros((*shape, len(self.classes_))), np.full(shape, -np.inf)
        decided = dict(dialogues.decided)
        for index, (turn, similarity) in enumerate(zip(dialogues.turns, values, strict=True)):
            context, used = self._context(turn, decided[dialogues.previous[index]]), slice(len(similarity))
            margins[index, used] = machines.margins(similarity, context, weights["context_weight"])
            acoustic[index, used] = self._likelihoods(turn)[used]
            decided[index] = int(_weighted(margins[index], acoustic[index], weights).argmax())
        return margins[dialogues.asked], acoustic[dialogues.asked]


def _said(turn: Turn, count: int) -> list[tuple[str, ...]]:
    """Its transcript and its best hypotheses."""
    transcript = [] if turn.phone_transcript is None else [turn.phone_transcript]
    return [phones[:LONGEST] for phones in (*transcript, *(one.tokens for one in turn.phones[:count]))] or [()]


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(sorted(set(names)))}


def _shares(likelihoods: FloatArray, scale: float) -> FloatArray:
    present = np.isfinite(likelihoods)
    return softmax(np.where(present, scale * np.where(present, likelihoods, 0), np.finfo(np.float64).min), axis=-1)


def _weighted(margins: FloatArray, acoustic: FloatArray, weights: Weights) -> FloatArray:
    """Equation 13, with the hypotheses' shares summing to 1 so that turns are comparable."""
    return weights["sharpness"] * np.einsum("...h,...ha->...a", _shares(acoustic, weights["acoustic_scale"]), margins)

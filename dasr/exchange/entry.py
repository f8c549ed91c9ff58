"""One utterance's lattice, and all that can be read off it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.core.errors import UserError
from dasr.exchange.description import Description, Origin
from dasr.exchange.timed import TimedToken
from dasr.lang.text import scored_words, tokens
from dasr.lattice.bins import ranked_bins
from dasr.lattice.confidence import confidence_features
from dasr.lattice.confusion import confusion_network
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.oracle import oracle
from dasr.lattice.paths import arc_posteriors, best_label_sequences
from dasr.lattice.readout import Readout
from dasr.search.hmm import phone_starts

if TYPE_CHECKING:
    from graphviz import Digraph


class Bin(NamedTuple):
    """A place in a confusion network. `tokens` are its rivals' posteriors, best first; `<eps>` is "no token"."""

    start: float
    end: float
    tokens: dict[str, float]


def require(weights: Weights | None) -> Weights:
    if weights is None:
        raise UserError(
            "ranking paths needs the acoustic scale, which this file does not state. Give --acoustic-scale (Kaldi "
            "uses about 0.08 with GMMs, and 1 with chain models), or --like and the folder that the lattices came from."
        )
    return weights


@dataclass(frozen=True, eq=False)
class Entry:
    """Times are seconds: the recording's where the folder gives the utterance's place, and else the utterance's."""

    id: str
    lattice: Lattice
    description: Description
    known_weights: Weights | None

    @property
    def weights(self) -> Weights:
        return require(self.known_weights)

    @property
    def origin(self) -> Origin:
        return self.description.origin(self.id)

    def tokens(self, mbr: bool = False) -> list[str]:
        """Those of the best path, or of the hypothesis with the least expected error."""
        if mbr:
            labels = confusion_network(self.lattice, self.weights).hypothesis[1::2].tolist()
        else:
            (labels,) = best_label_sequences(self.lattice, self.lattice.label, [self.weights])
        return self._names(labels)

    def best(self, mbr: bool = False, phones: bool = True) -> list[TimedToken]:
        """The same tokens, with their times, their calibrated confidences and the phones under them."""
        network = confusion_network(self.lattice, self.weights, mbr)
        confidences = self.description.calibration.confidences(confidence_features(self.lattice, network))
        found = self._timed(network.arc[network.chosen], confidences.round(3), phones)
        for i in range(1, len(found)):  # tokens of different paths may overlap
            if (edge := found[i - 1].end) > found[i].start:
                found[i] = _from(found[i], edge)
        return found

    def nbest(self, count: int = 10) -> list[Hypothesis]:
        """The best distinct sequences, in order."""
        return Readout(self.description.symbols, self.description.lm, self.weights).nbest(self.lattice, count)

    def posteriors(self) -> list[TimedToken]:
        """Every arc, with its posterior probability as its confidence."""
        return self._timed(np.arange(self.lattice.num_arcs), arc_posteriors(self.lattice, self.weights), False)

    def confusion(self) -> list[Bin]:
        """A bin's times are its tokens' average, moved so that no two bins overlap."""
        lattice, network = self.lattice, confusion_network(self.lattice, self.weights)
        labels, posteriors, edges, sizes = ranked_bins(lattice, network)
        pairs = zip(self._names(labels.tolist()), posteriors.round(6).tolist(), strict=True)
        rows = zip(self._seconds(edges).tolist(), sizes.tolist(), strict=True)
        return [Bin(start, end, dict(islice(pairs, size))) for (start, end), size in rows]

    def oracle(self, reference: str | Sequence[str]) -> list[str]:
        """The path closest to `reference`. As in scoring, case, punctuation and marks do not count."""
        words = scored_words(tokens(reference) if isinstance(reference, str) else reference)
        classes = {word: number for number, word in enumerate(words, 1)} | {"": 0}
        labels = self.lattice.label.tolist()
        read = {label: classes.get(_scored(self.description.symbols[label]), -1) for label in set(labels)} | {0: 0}
        _, path = oracle(
            self.lattice, np.array([read[label] for label in labels]), np.array([classes[w] for w in words])
        )
        return self._names(self.lattice.tokens(path).tolist())

    def draw(self, most_arcs: int = 50) -> "Digraph":
        """The best path in red, and `most_arcs` more. States show times, and arcs their tokens and posteriors."""
        from dasr.exchange.drawing import draw

        return draw(self.id, self.lattice, self.weights, self.description, most_arcs)

    def phones(self, arcs: IntArray | None = None) -> Iterator[list[tuple[str, int, int]]]:
        """For each arc, the phones under it, with their first frames and their ends. Empty where they are not known."""
        lattice, names = self.lattice, self.description.phones
        arcs = np.arange(lattice.num_arcs) if arcs is None else arcs
        frames, phones = phone_starts(lattice.ids_of(arcs if names else arcs[:0]), self.description.states)
        offsets = offsets_of(lattice.durations[arcs])
        owners = np.searchsorted(offsets, frames, "right") - 1
        if len(phones) and phones.max() >= len(names):
            raise UserError("its transition ids name phones that phones.txt lacks.")
        shift = (lattice.times[lattice.source[arcs]] - offsets[:-1])[owners]
        stops = np.minimum(np.append(frames[1:], offsets[-1])[: len(frames)], offsets[owners + 1])
        rows = zip(
            [names[p] for p in phones.tolist()], (frames + shift).tolist(), (stops + shift).tolist(), strict=True
        )
        return (list(islice(rows, count)) for count in np.bincount(owners, minlength=len(arcs)).tolist())

    def _names(self, labels: list[int]) -> list[str]:
        return list(map(self.description.symbols.__getitem__, labels))

    def _seconds(self, frames: IntArray | FloatArray) -> FloatArray:
        return (self.origin.start + frames * self.description.frame_shift).round(6)

    def _timed(self, arcs: IntArray, confidences: FloatArray, phones: bool) -> list[TimedToken]:
        lattice, start, shift = self.lattice, self.origin.start, self.description.frame_shift
        times = (self._seconds(lattice.times[states[arcs]]).tolist() for states in (lattice.source, lattice.target))
        found = list(map(TimedToken, self._names(lattice.label[arcs].tolist()), *times, confidences.tolist()))
        for i, under in enumerate(self.phones(arcs) if phones and self.description.phones else ()):
            sure = found[i].confidence
            parts = (TimedToken(p, round(start + a * shift, 6), round(start + b * shift, 6), sure) for p, a, b in under)
            found[i] = TimedToken(*found[i][:-1], tuple(parts))
        return found


def _from(token: TimedToken, edge: float) -> TimedToken:
    phones = tuple(_from(phone, edge) for phone in token.phones)
    return token._replace(start=max(token.start, edge), end=max(token.end, edge), phones=phones)


@lru_cache(1 << 18)
def _scored(token: str) -> str:
    return "".join(scored_words([token]))

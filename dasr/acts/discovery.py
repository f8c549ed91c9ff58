"""Finding acts by spectral clustering of the turns' derivation rules (Chen, Wu and Liang, 2012, section 4.4).

The similarity matrix is X X', where X holds the turns' unit vectors. So the eigenvectors of its normalised Laplacian
are the left singular vectors of D^(-1/2) X, and nothing of size n x n is made.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import diags
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from dasr.acts.counting import numbered_features, totals_by, unit_rows, vectors, weighed
from dasr.acts.drda import drda_matrix
from dasr.acts.entities import Entities
from dasr.acts.parser import Parser, parse
from dasr.acts.partial_sentences import PartialSentences
from dasr.acts.sentences import Reader, Sentence
from dasr.acts.turn import Turn
from dasr.core.arrays import FloatArray, IntArray
from dasr.lattice.hypothesis import Hypothesis

EMPTY = ("Empty",)  # the one feature of a turn with no words
SHOWN = 8  # utterances, and rules, of each cluster


class Spectrum:
    """The leading eigenvectors for some turns, from their transcripts or else their best hypotheses.

    `regularisation` times the mean degree is added to each degree. Without it, as in the paper, the leading
    eigenvectors pick out rare sentences that share no rule with the rest.
    """

    def __init__(
        self,
        turns: Sequence[Turn],
        classes: Mapping[str, Sequence[str]],
        size: int,
        parser: Parser = parse,
        regularisation: float = 1.0,
    ) -> None:
        self._reader, self._tree = Reader(Entities(classes), 0), PartialSentences((), parser, 0, ())
        self.texts = [_said(turn) for turn in turns]
        numbers: dict[Sentence, int] = {}
        self.numbers = np.array([numbers.setdefault(self._read(text), len(numbers)) for text in self.texts])
        self.repeats = np.bincount(self.numbers).astype(float)  # equal sentences are one weighted point
        self.rows = numbered_features(sorted({rule for sentence in numbers for rule in self._rules(sentence)}))
        self.present = vectors(numbers, self._rules, self.rows)
        units = unit_rows(self.present)
        degrees = units @ (units.T @ self.repeats)
        degrees += regularisation * np.average(degrees, weights=self.repeats)
        scaled = diags(np.sqrt(self.repeats / degrees)) @ units
        _, values, right = randomized_svd(scaled, min(size, *scaled.shape), n_oversamples=30, n_iter=7, random_state=0)
        kept = values > 1e-6
        self.eigenvalues, self._projection = 1 - values[kept] ** 2, right[kept].T / values[kept]

    def _read(self, text: Sequence[str]) -> Sentence:
        return self._reader.read(Hypothesis(tuple(text)))

    def _rules(self, sentence: Sentence) -> Iterable[tuple[str, ...]]:
        return self._tree.rules(sentence) or [EMPTY]

    def eigengap(self, least: int, most: int) -> int:
        """The number of clusters after which the similarity's eigenvalues fall by the greatest factor."""
        falls = -np.diff(np.log(np.append(1 - self.eigenvalues, 1e-12)))[:most]
        return len(falls) if len(falls) <= least else least + int(falls[least - 1 :].argmax())

    def points(self, size: int, turns: Sequence[Turn] | None = None) -> FloatArray:
        """Rows of the first eigenvectors, at unit length: of the distinct sentences, or extended to other `turns`."""
        present = self.present
        if turns is not None:
            present = vectors((self._read(_said(turn)) for turn in turns), self._rules, self.rows)
        points = present @ self._projection[:, :size]
        return normalize(points) if len(points) else points


class Clusters:
    """Numbered from the largest down. `labels` are those of the spectrum's turns."""

    def __init__(self, spectrum: Spectrum, size: int) -> None:
        self._spectrum, self._size = spectrum, min(size, len(spectrum.eigenvalues))
        self._points = spectrum.points(self._size)
        means = KMeans(self._size, n_init=3, random_state=0).fit(self._points, sample_weight=spectrum.repeats)
        sizes = np.bincount(means.labels_, spectrum.repeats)
        self._centres = means.cluster_centers_[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
        self.labels = self._nearest(self._points)[spectrum.numbers]

    def __len__(self) -> int:
        return len(self._centres)

    def _nearest(self, points: FloatArray) -> IntArray:
        return (points @ self._centres.T - (self._centres**2).sum(axis=1) / 2).argmax(axis=1)

    def assign(self, turns: Sequence[Turn]) -> IntArray:
        return self._nearest(self._spectrum.points(self._size, turns))

    def named_after(self, acts: Sequence[str]) -> list[str]:
        """Each cluster's commonest act, among these acts of the spectrum's turns."""
        names = {}
        for (label, act), _ in Counter(zip(self.labels.tolist(), acts, strict=True)).most_common()[::-1]:
            names[label] = act
        return [names.get(label, acts[0]) for label in range(len(self))]

    def match(self, train_acts: Sequence[str], turns: Sequence[Turn], acts: Sequence[str]) -> dict[str, float]:
        """On held-out turns: accuracy, with clusters named from training acts, and normalised mutual information."""
        labels, names = self.assign(turns), np.array(self.named_after(train_acts))
        accuracy, shared = np.mean(names[labels] == np.array(acts)), normalized_mutual_info_score(acts, labels)
        return {"clusters": len(self), "accuracy": round(100 * float(accuracy), 2), "nmi": round(float(shared), 3)}

    def describe(self) -> list[dict[str, Any]]:
        """For each cluster: its turns, the utterances that are commonest and most central, and its heaviest rules."""
        spectrum, own = self._spectrum, self._nearest(self._points)
        counts = totals_by(spectrum.present, spectrum.repeats, own, len(self))
        weights = drda_matrix(counts, 1) * counts / np.maximum(np.bincount(self.labels, minlength=len(self)), 1)
        typicality = spectrum.repeats * (self._points * self._centres[own]).sum(axis=1).clip(0) ** 4
        firsts, rules = np.unique(spectrum.numbers, return_index=True)[1], list(spectrum.rows)
        descriptions = []
        for label, column in enumerate(weights.T):
            inside = np.flatnonzero(own == label)
            typical = firsts[inside[np.argsort(-typicality[inside], kind="stable")[:SHOWN]]]
            heaviest = [rules[row] for row in np.argsort(-column, kind="stable")[:SHOWN] if column[row] > 0]
            descriptions.append(
                {
                    "turns": int(spectrum.repeats[inside].sum()),
                    "utterances": [" ".join(spectrum.texts[index]) for index in typical],
                    "rules": list(weighed(heaviest, spectrum.rows, column)),
                }
            )
        return descriptions


def _said(turn: Turn) -> tuple[str, ...]:
    return turn.word_list(1)[0].tokens if turn.word_transcript is None else turn.word_transcript

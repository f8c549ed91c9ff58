"""Scoring a folder of lattices, and choosing the weights to read them with."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import kaldialign
import numpy as np
from pydantic import Field, PositiveFloat

from dasr.core.arrays import BoolArray, FloatArray, IntArray
from dasr.core.executor import Executor
from dasr.core.options import Options
from dasr.lang.scoring import Errors, percent
from dasr.lang.text import has_han, scored_words
from dasr.lattice.confidence import USUAL, Calibration, confidence_features, normalised_cross_entropy
from dasr.lattice.confusion import confusion_network
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.oracle import oracle
from dasr.lattice.paths import best_label_sequences
from dasr.lattice.shards import load_lattices


class GridOptions(Options):
    lm_weights: list[PositiveFloat] = Field(min_length=1)
    insertion_penalties: list[float] = Field(min_length=1)


class Scorer:
    """Compares lattices with references, by each utterance's position. Case, punctuation and marks do not count."""

    def __init__(self, symbols: Sequence[str], references: Mapping[int, Sequence[str]], executor: Executor) -> None:
        classes: dict[str, int] = {}

        def encode(words: Sequence[str]) -> list[int]:
            return [classes.setdefault(word, len(classes) + 1) for word in scored_words(words)]

        self._classes: IntArray = np.array([sum(encode([symbol])) for symbol in symbols], np.int32)
        self._references = {index: encode(words) for index, words in references.items()}
        self._executor, self._spellings = executor, ["", *classes]
        self._judgements: dict[tuple[object, ...], tuple[FloatArray, BoolArray]] = {}

    def _errors(self, index: int, lattice: Lattice, grid: Sequence[Weights]) -> list[Errors]:
        @cache
        def errors(hypothesis: tuple[int, ...]) -> Errors:
            return Errors.between(self._references[index], hypothesis)

        return [errors(tuple(best)) for best in best_label_sequences(lattice, self._classes[lattice.label], grid)]

    def tune(self, shards: Sequence[Path], options: GridOptions, usual: Weights, sharpness: float = 1.0) -> Weights:
        """The grid's best point. Errors are averaged with their neighbours', since a dev set is small and noisy."""
        if not self._references:
            return usual
        lm_weights, penalties = sorted(options.lm_weights), sorted(options.insertion_penalties)
        grid = [Weights(sharpness / weight, penalty) for weight in lm_weights for penalty in penalties]

        def run(path: Path) -> FloatArray:
            lattices = ((index, lattice) for index, lattice in load_lattices(path).items() if index in self._references)
            return sum(
                (np.array([e.total for e in self._errors(*item, grid)]) for item in lattices), np.zeros(len(grid))
            )

        totals = np.sum(list(self._executor.spread(run, shards, "tuning")), axis=0).reshape(len(lm_weights), -1)
        for _ in range(2):
            padded = np.pad(totals, ((1, 1), (0, 0)), "edge")
            totals = (padded[:-2] + 2 * padded[1:-1] + padded[2:]).T
        distance = [abs(np.log(w.acoustic_scale / usual.acoustic_scale)) + abs(w.insertion_penalty) for w in grid]
        return grid[np.lexsort((distance, totals.ravel()))[0]]

    def calibrate(self, shards: Sequence[Path], weights: Weights) -> Calibration:
        return Calibration.fit(*self._judged(shards, weights))

    def character_error(self, shards: Sequence[Path], weights: Weights) -> float:
        def errors(index: int, lattice: Lattice) -> Errors:
            (best,) = best_label_sequences(lattice, self._classes[lattice.label], [weights])
            texts = ("".join(self._spellings[word] for word in words) for words in (self._references[index], best))
            return Errors.between(*map(list, texts))

        items = (item for path in shards for item in load_lattices(path).items() if item[0] in self._references)
        return Errors.sum(errors(*item) for item in items).rate

    def _judged(self, shards: Sequence[Path], weights: Weights) -> tuple[FloatArray, BoolArray]:
        """For each scored token of the best paths: its confidence's features, and whether it is right."""
        if known := self._judgements.get((weights, *shards)):
            return known

        def judge(index: int, lattice: Lattice) -> tuple[FloatArray, BoolArray]:
            network = confusion_network(lattice, weights, mbr=False)
            classes = self._classes[network.label[network.chosen]]
            pairs = kaldialign.align(self._references[index], classes[classes > 0].tolist(), 0)
            return confidence_features(lattice, network)[classes > 0], np.array([r == h for r, h in pairs if h], bool)

        def run(path: Path) -> list[tuple[FloatArray, BoolArray]]:
            return [judge(*item) for item in load_lattices(path).items() if item[0] in self._references]

        none = np.empty((0, len(USUAL))), np.empty(0, bool)
        features, right = zip(
            none, *(pair for part in self._executor.spread(run, shards) for pair in part), strict=True
        )
        return self._judgements.setdefault((weights, *shards), (np.concatenate(features), np.concatenate(right)))

    def figures(self, shards: Sequence[Path], weights: Weights, calibration: Calibration) -> dict[str, Any]:
        """Error rates are percentages. Without references there is only the lattices' size."""

        def others(index: int, lattice: Lattice) -> tuple[int, int]:
            reference, safest = self._references[index], self._classes[confusion_network(lattice, weights).hypothesis]
            fewest, _ = oracle(lattice, self._classes[lattice.label], np.array(reference))
            return fewest, Errors.between(reference, safest[safest > 0].tolist()).total

        def run(path: Path) -> tuple[list[Errors], list[int]]:
            lattices = load_lattices(path)
            scored = [(index, lattice) for index, lattice in lattices.items() if index in self._references]
            counts = np.sum([(0, 0), *(others(*item) for item in scored)], axis=0)
            sizes = np.sum([[x.num_arcs, x.num_frames, len(x.ids), not x.complete] for x in lattices.values()], axis=0)
            return [self._errors(index, lattice, [weights])[0] for index, lattice in scored], [*counts, *sizes]

        parts = list(self._executor.spread(run, shards, "scoring"))
        errors = Errors.sum(errors for part, _ in parts for errors in part)
        fewest, mbr, arcs, frames, covered, partial = np.sum([counts for _, counts in parts], axis=0).tolist()
        features, right = self._judged(shards, weights)
        rates = errors.figures() | {
            "oracle_error": percent(fewest, errors.tokens),
            "mbr_error": percent(mbr, errors.tokens),
        }
        if self._references and any(map(has_han, self._spellings)):
            rates["character_error"] = self.character_error(shards, weights)
        sureness = {"confidence_nce": normalised_cross_entropy(calibration.confidences(features), right)}
        density = {"arcs_per_frame": round(arcs / max(frames, 1), 3), "depth": round(covered / max(frames, 1), 2)}
        return (rates | sureness if self._references else {}) | density | {"partial_lattices": partial}

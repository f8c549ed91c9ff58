"""Scoring predicted acts and slots. Rates are percentages."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

from dasr.core.arrays import BoolArray, FloatArray
from dasr.corpus.utterance import Slot
from dasr.lang.scoring import percent

RESAMPLES = 1000
BINS = 15  # of confidence, for the calibration error


def compare(
    truth: Sequence[str], guesses: Mapping[str, Sequence[str]], groups: Sequence[str], reference: str
) -> dict[str, dict[str, Any]]:
    """Each system's figures. Intervals resample whole `groups`, and McNemar's test is against `reference`."""
    right = {name: np.array(own) == np.array(truth) for name, own in guesses.items()}
    return {
        name: {
            "accuracy": percent(int(right[name].sum()), len(truth)),
            "interval": bootstrap_interval(right[name], groups),
            "macro_f1": macro_f1(truth, own),
            "mcnemar_p": mcnemar(right[name], right[reference]),
            "confusions": confusions(truth, own),
        }
        for name, own in guesses.items()
    }


def macro_f1(truth: Sequence[str], guesses: Sequence[str]) -> float:
    """Over the acts in `truth`."""
    actual, guessed = Counter(truth), Counter(guesses)
    hits = Counter(act for act, guess in zip(truth, guesses, strict=True) if act == guess)
    return round(200 * float(np.mean([hits[act] / (actual[act] + guessed[act]) for act in actual])), 2)


def confusions(truth: Sequence[str], guesses: Sequence[str]) -> dict[str, dict[str, int]]:
    """By true act, then by predicted act."""
    table: dict[str, dict[str, int]] = {act: {} for act in sorted(set(truth))}
    for (act, guess), count in Counter(zip(truth, guesses, strict=True)).most_common():
        table[act][guess] = count
    return table


def bootstrap_interval(right: ArrayLike, groups: Sequence[str], sizes: ArrayLike | None = None) -> list[float]:
    """The middle 95% of the accuracy; or, with `sizes`, of the sum of `right` over theirs."""
    numbers = np.unique(groups, return_inverse=True)[1]
    hits, sizes, rng = np.bincount(numbers, right), np.bincount(numbers, sizes), np.random.default_rng(0)
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    return np.percentile([100 * hits[d].sum() / max(sizes[d].sum(), 1) for d in draws], [2.5, 97.5]).round(2).tolist()


def mcnemar(one: BoolArray, other: BoolArray) -> float:
    """The exact two-sided p-value."""
    wins, losses = int((one & ~other).sum()), int((other & ~one).sum())
    return float(f"{min(1, 2 * bdtr(min(wins, losses), wins + losses, 0.5)):.3g}")


def calibration_error(confidences: FloatArray, right: BoolArray) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width, as a fraction."""
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return round(float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right)), 4)


def slot_f1(truth: Sequence[Collection[Slot] | None], guesses: Sequence[Collection[Slot]]) -> float | None:
    """Of whole triples, over the turns whose slots are known."""
    pairs = [(set(own), set(guess)) for own, guess in zip(truth, guesses, strict=True) if own is not None]
    if not pairs:
        return None
    return percent(2 * sum(len(a & b) for a, b in pairs), sum(len(a) + len(b) for a, b in pairs))

"""How alike two phones are, judged by what the recogniser confuses them with."""

from collections.abc import Iterable, Sequence

import kaldialign
import numpy as np

from dasr.core.arrays import FloatArray

_GAP = -1
PRIOR_COUNT = 5.0  # correct recognitions granted to every phone, so that one slip does not merge two rare ones


def soft_match(pairs: Iterable[tuple[Sequence[int], Sequence[int]]], phones: int, softness: float) -> FloatArray:
    """From (spoken, recognised) strings, the cosines between the phones' rows of the confusion matrix.

    Cosines are positive semi-definite with a unit diagonal, and so is their mixture with exact matching,
    which is what `softness` 0 gives.
    """
    counts = PRIOR_COUNT * np.eye(phones)
    for spoken, recognised in pairs:
        for said, heard in kaldialign.align(spoken, recognised, _GAP):
            if _GAP not in (said, heard):
                counts[said, heard] += 1
    rows = counts / np.linalg.norm(counts, axis=1, keepdims=True)
    match = softness * (rows @ rows.T)
    np.fill_diagonal(match, 1)
    return match

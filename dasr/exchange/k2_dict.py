"""k2's `Fsa.as_dict()`, as `torch.save` writes it. Neither direction needs k2."""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from dasr.exchange.rows import bundled, from_rows
from dasr.exchange.source import Source
from dasr.exchange.symbols import Symbols
from dasr.lattice.assemble import NO_START
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Lattice

ATTRIBUTES = ("aux_labels", "lm_scores", "frames")


def k2_dict(lattice: Lattice) -> dict[str, Any]:
    """For `k2.Fsa.from_dict`. Scores are unscaled: `lm_scores` is the graph's part, and the rest is acoustic."""
    import torch

    last = lattice.num_states - 1  # k2's final state is one more, behind an arc labelled -1
    labels, graph = np.append(lattice.label, -1).astype(np.int32), np.append(lattice.graph, 0).astype(np.float32)
    bits = np.append(lattice.acoustic + lattice.graph, 0).astype(np.float32).view(np.int32)
    arcs = np.column_stack([np.append(lattice.source, last), np.append(lattice.target, last + 1), labels, bits])
    arrays = arcs.astype(np.int32), labels, graph, np.append(lattice.durations, 0).astype(np.int32)
    return dict(zip(("arcs", *ATTRIBUTES), map(torch.from_numpy, arrays), strict=True))


def k2_file(lattice: Lattice) -> bytes:
    import torch

    torch.save(k2_dict(lattice), content := io.BytesIO())
    return content.getvalue()


def read_k2(source: Source, symbols: Symbols, _: float) -> Iterator[Bundle]:
    """An Fsa, or an FsaVec whose members are numbered. With `aux_labels` but no `frames`, each arc is one frame."""
    import torch

    try:
        content = torch.load(io.BytesIO(source.readall()), map_location="cpu", weights_only=True)
        arrays = {name: content[name].detach().numpy() for name in ("arcs", *ATTRIBUTES) if name in content}
        arcs = arrays.pop("arcs")
        bounds, keys = [0, len(arcs)], [source.key]
        if arcs.ndim == 1:  # the count, a zero, each member's first state and first arc, then the arcs
            count = int(arcs[0])
            bounds, arcs = arcs[count + 3 : 2 * count + 4].tolist(), arcs[2 * count + 4 :].reshape(-1, 4)
            keys = [f"{source.key}-{member}" for member in range(len(bounds) - 1)]
        shapes = {array.shape for array in arrays.values()} - {(len(arcs),)}
        if (
            arcs.dtype != np.int32
            or arcs.shape[1:] != (4,)
            or shapes
            or bounds != sorted(bounds)
            or bounds[-1] != len(arcs)
        ):
            raise ValueError
    except Exception as error:  # what torch raises for a damaged file has no common base
        cause = (
            "expected torch.save(fsa.as_dict()), with plain tensors alone. Is it cut short, or is an attribute ragged?"
        )
        raise source.error("", source.key, cause) from error

    ending, graph = arcs[:, 2] == -1, arrays.get("lm_scores", np.zeros(len(arcs))).astype(float)
    labels = arrays.get("aux_labels", arcs[:, 2])
    frames = arrays.get("frames", ~ending & ("aux_labels" in arrays))
    with np.errstate(invalid="ignore"):
        acoustic = arcs[:, 3].copy().view(np.float32) - graph
    rows = np.column_stack(
        [arcs[:, 0], np.where(ending, -1, arcs[:, 1]), labels * (labels != -1), acoustic, graph, frames]
    )
    return bundled(
        from_rows(source, key, 0 if a < b else NO_START, rows[a:b], [f"arc {n}" for n in range(b - a)], None, symbols)
        for key, (a, b) in zip(keys, pairwise(bounds), strict=True)
    )

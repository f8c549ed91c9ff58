"""Transducers as arrays, and their passage to and from OpenFst."""

import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import kaldifst
import numpy as np
from numpy.typing import ArrayLike, NDArray

from dasr.core.arrays import FloatArray, offsets_of

ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("cost", "<f4"), ("target", "<i4")])
# OpenFst's "const" format: a header, then these records, then the arcs.
_STATE = np.dtype([("final", "<f4"), ("first", "<u4"), ("arcs", "<u4"), ("input_eps", "<u4"), ("output_eps", "<u4")])
_HEADER = struct.Struct("<i i5s i8s ii Q qqq")
_MAGIC, _VERSION, _EXPANDED = 2125659606, 2, 1

Arcs = tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike, ArrayLike]  # source, target, input, output, cost


@dataclass(frozen=True, eq=False)
class Fst:
    start: int
    finals: FloatArray  # by state: a cost, or inf
    sources: NDArray[np.int32]  # sorted
    arcs: NDArray[np.void]

    @classmethod
    def of(cls, start: int, finals: FloatArray, *groups: Arcs) -> Self:
        """Within a group of arcs, a scalar stands for a whole column."""
        columns = zip(*(map(np.ravel, np.broadcast_arrays(*group)) for group in groups), strict=True)
        sources, *fields = map(np.concatenate, columns)
        arcs = np.empty(len(sources), ARC)
        arcs["target"], arcs["input"], arcs["output"], arcs["cost"] = fields
        order = np.argsort(sources, kind="stable")
        return cls(start, finals, sources[order].astype(np.int32), arcs[order])

    def to_openfst(self, sort_by: str) -> kaldifst.StdVectorFst:
        """A file is the only way in that does not call Python for each arc."""
        states = np.zeros(len(self.finals), _STATE)
        states["final"], states["arcs"] = self.finals, np.bincount(self.sources, minlength=len(states))
        states["first"] = offsets_of(states["arcs"])[:-1]
        for side in ("input", "output"):
            states[f"{side}_eps"] = np.bincount(self.sources[self.arcs[side] == 0], minlength=len(states))
        sizes = self.start, len(states), len(self.arcs)
        with tempfile.NamedTemporaryFile() as file:
            file.write(_HEADER.pack(_MAGIC, 5, b"const", 8, b"standard", _VERSION, 0, _EXPANDED, *sizes))
            file.writelines([states.data, self.arcs.data])
            file.flush()
            fst = kaldifst.StdVectorFst(kaldifst.StdConstFst.read(file.name))
        kaldifst.arcsort(fst, sort_by)
        return fst

    @classmethod
    def from_openfst(cls, fst: kaldifst.StdVectorFst) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "graph.fst")
            kaldifst.StdConstFst(fst).write(str(path))
            content = path.read_bytes()
        start, num_states, num_arcs = _HEADER.unpack_from(content)[-3:]
        states = np.frombuffer(content, _STATE, num_states, _HEADER.size)
        arcs = np.frombuffer(content, ARC, num_arcs, _HEADER.size + states.nbytes)
        return cls(
            start, states["final"].copy(), np.repeat(np.arange(num_states, dtype=np.int32), states["arcs"]), arcs
        )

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
DELTA = 2.0**-13  # determinisation takes weights this close for equal
COST_STEP = 2.0**-10  # costs that round to the same multiple of this are equal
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

    def merged(self, to_the_end: bool = False) -> Self:
        """Joins states with the same arcs and final cost, in rounds, while that pays. Outputs must all be 0.

        On decoding graphs this comes close to OpenFst's minimisation, in a fraction of its time and memory.
        States are compared by 64-bit hashes.
        """
        start, finals, sources, arcs = self.start, self.finals, self.sources, self.arcs
        while True:
            hashes = _mix(
                _mix(_rounded(arcs["cost"]) << 32 | arcs["input"].astype(np.uint64)) + arcs["target"].astype(np.uint64)
            )
            totals = _mix(_rounded(finals))
            np.add.at(totals, sources, hashes)
            _, firsts, classes = np.unique(totals, return_index=True, return_inverse=True)
            kept = np.zeros(len(finals), bool)
            kept[firsts] = True
            numbers = (np.cumsum(kept, dtype=np.int32) - 1)[firsts][classes]
            start, finals, arcs, sources = (
                int(numbers[start]),
                finals[kept],
                arcs[kept[sources]],
                numbers[sources[kept[sources]]],
            )
            arcs["target"] = numbers[arcs["target"]]
            if len(finals) > (len(kept) - 1 if to_the_end else 0.99 * len(kept)):
                return type(self)(start, finals, sources, arcs)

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


def _rounded(costs: FloatArray) -> NDArray[np.uint64]:
    return (np.rint(costs / COST_STEP).astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A bijection that spreads every bit, in place."""
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        values += np.uint64(multiplier)
        values *= np.uint64(multiplier)
        values ^= values >> np.uint64(31)
    return values

"""What a set of lattices needs beside their arcs, and the files of the folder that holds it."""

import hashlib
import math
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from dasr.core.errors import UserError, line_error
from dasr.core.files import encode_lines, keyed_lines, numbered_lines, read_json, sha256, write_json, write_lines
from dasr.exchange import kaldi_model
from dasr.exchange.instructions import instructions
from dasr.exchange.language_model import ArpaModel
from dasr.exchange.symbols import Symbols
from dasr.lattice.bundle import Bundle
from dasr.lattice.confidence import USUAL, Calibration
from dasr.lattice.lattice import Weights
from dasr.lattice.readout import LanguageModel
from dasr.search.hmm import STATES

FORMAT = 1
INFO, SYMBOLS, ORIGINS, LM, CHECKSUMS = "info.json", "symbols.txt", "utt2ctm", "lm.arpa.gz", "SHA256SUMS"
LM_FILES = (LM, "lm.arpa")
ID_FILES = (kaldi_model.MODEL, kaldi_model.PHONES, kaldi_model.BOUNDARIES)  # they explain the transition ids


class Origin(NamedTuple):
    """Where an utterance lies, in a CTM file's terms."""

    recording: str
    channel: str = "1"
    start: float = 0.0


@dataclass(frozen=True, eq=False)
class Description:
    symbols: Symbols = field(default_factory=Symbols)
    weights: Weights | None = None
    calibration: Calibration = field(default_factory=Calibration)
    frame_shift: float = 0.01
    lm: LanguageModel | None = None
    files: Mapping[str, Path] = field(default_factory=dict)  # those that travel with the lattices, by name
    info: Mapping[str, Any] = field(default_factory=dict)  # the rest of info.json
    origin_files: tuple[Path, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> "Description":
        if not (folder / INFO).is_file():
            raise UserError(f"{folder} has no {INFO}. An export's folder is one such as export/test/words.")
        info = read_json(folder / INFO)
        try:
            if info.get("format", FORMAT) != FORMAT:
                raise UserError(f"{folder} has format {info['format']}, and this dasr reads {FORMAT}. Upgrade dasr.")
            scale, penalty, shift = info["acoustic_scale"], float(info["insertion_penalty"]), float(info["frame_shift"])
            weights = None if scale is None else Weights(float(scale), penalty)
            calibration = Calibration(tuple(map(float, info.get("confidence", USUAL))))
            fitted = len(calibration.coefficients) == len(USUAL) and math.isfinite(sum(calibration.coefficients))
            if not (is_frame_shift(shift) and (not weights or weights.in_range) and fitted):
                raise ValueError("a scale, the frame shift or the confidence model is out of range")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UserError(f"{folder / INFO} is damaged: {error!r}") from error
        symbols = Symbols.read(folder / SYMBOLS) if (folder / SYMBOLS).exists() else Symbols()
        if symbols.file and info.get("symbols_sha256") not in (None, _digest(symbols)):
            symbols.doubt = f"it is not the table that these lattices were written with, by its checksum in {INFO}."
        files = {name: folder / name for name in (*LM_FILES, *ID_FILES) if (folder / name).is_file()}
        lm = next((ArpaModel(files[name], symbols) for name in LM_FILES if name in files), None)
        return cls(symbols, weights, calibration, shift, lm, files, info, tuple(folder.glob(ORIGINS)))

    def with_symbols(self, path: Path) -> "Description":
        """Another file's table, which must agree with the one that the lattices were written with."""
        symbols = Symbols.read(path)
        if (
            not self.symbols.doubt
            and self.symbols.file
            and not self.symbols.items() - {(0, self.symbols[0])} <= symbols.items()
        ):
            symbols.doubt = f"it disagrees with {self.symbols.file}, which these lattices were written with."
        lm = ArpaModel(self.lm.path, symbols) if isinstance(self.lm, ArpaModel) else None
        return replace(self, symbols=symbols, lm=lm)

    def weighed(self, bundle: Bundle, acoustic_scale: float | None, insertion_penalty: float | None = None) -> Bundle:
        """The arguments come first, then the file's own scales, then ours. Without acoustic scores, any will do."""
        known = bundle.weights or self.weights or (None if bundle.union.acoustic.any() else Weights(1.0))
        scale = acoustic_scale or (known and known.acoustic_scale)
        penalty = (known.insertion_penalty if known else 0.0) if insertion_penalty is None else insertion_penalty
        return replace(bundle, weights=Weights(scale, penalty) if scale else None)

    def with_lm(self, lm: ArpaModel) -> "Description":
        files = {name: path for name, path in self.files.items() if name not in LM_FILES}
        return replace(self, lm=lm, files=files | {LM_FILES[lm.path.suffix != ".gz"]: lm.path})

    def with_origins(self, others: "list[Description]") -> "Description":
        return replace(self, origin_files=tuple(path for one in (self, *others) for path in one.origin_files))

    @cached_property
    def phones(self) -> list[str]:
        """Empty unless the transition ids are ours."""
        return kaldi_model.read_phones(self.files[kaldi_model.PHONES]) if kaldi_model.PHONES in self.files else []

    @property
    def states(self) -> int:
        """Of a phone, in the transition ids."""
        return 1 if self.info.get("hmm_states") == 1 else STATES

    @cached_property
    def _origins(self) -> dict[str, Origin]:
        origins = {}
        for path in self.origin_files:
            for key, (number, rest) in keyed_lines(path).items():
                try:
                    recording, channel, start = rest.split()
                    origins[key] = Origin(recording, channel, float(start))
                except ValueError:
                    raise line_error(path, number, 'expected "ID RECORDING CHANNEL START".') from None
        return origins

    def origin(self, key: str) -> Origin:
        return self._origins.get(key) or Origin(key)

    def write(self, folder: Path, form: str, count: int) -> None:
        """Completes a folder that holds `count` lattices in the format `form`."""
        for name, path in self.files.items():
            if path != folder / name:
                shutil.copyfile(path, folder / name)
        if self.origin_files:
            write_lines(folder / ORIGINS, (line for path in self.origin_files for _, line in numbered_lines(path)))
        if named := len(self.symbols) > 1 or self.symbols.file:
            write_lines(folder / SYMBOLS, self.symbols.lines())
        weights = asdict(self.weights) if self.weights else {"acoustic_scale": None, "insertion_penalty": 0.0}
        info = {**self.info, "format": FORMAT, "lattice_format": form, "utterances": count, **weights}
        info |= {"frame_shift": self.frame_shift, "confidence": self.calibration.coefficients}
        info |= {"symbols_sha256": _digest(self.symbols) if named else None}
        write_json(folder / INFO, info | {"language_model": next(filter(self.files.__contains__, LM_FILES), None)})
        write_lines(folder / "README.md", [instructions(form, self.weights, {path.name for path in folder.iterdir()})])
        write_lines(folder / CHECKSUMS, [f"{sha256(path)}  {path.name}" for path in sorted(folder.iterdir())])


def is_frame_shift(seconds: float) -> bool:
    return 1e-4 <= seconds <= 10


def _digest(symbols: Symbols) -> str:
    """That of the file as we write it, whatever has happened to its line ends since."""
    return hashlib.sha256(encode_lines(symbols.lines())).hexdigest()


def changed_files(folder: Path) -> list[str]:
    """Those that are missing, or no longer match their checksums."""
    pairs = (line.partition("  ")[::2] for _, line in numbered_lines(folder / CHECKSUMS))
    return [name for digest, name in pairs if not (folder / name).is_file() or sha256(folder / name) != digest]

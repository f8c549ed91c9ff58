"""Arrays on disk, and dataclasses that are kept as arrays. Nothing is ever unpickled."""

import dataclasses
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from dasr.core.errors import UserError
from dasr.core.files import replacing
from dasr.core.shared import Shared


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, Any]:
    """Scalars and lists of names come back as Python values."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is missing or damaged: {error}") from error
    return {name: a.tolist() if a.ndim == 0 or a.dtype.kind == "U" else a for name, a in arrays.items()}


@dataclasses.dataclass(frozen=True, eq=False)
class Stored(Shared):
    """Base of dataclasses that are kept as one .npz file.

    A field is an array, a number, a list of names, another `Stored`, or None where that is its default.
    """

    def arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Stored):
                arrays |= {f"{field.name}.{name}": array for name, array in value.arrays().items()}
            elif value is not None:
                arrays[field.name] = value
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        values = {name: array for name, array in arrays.items() if "." not in name}
        for field in dataclasses.fields(cls):
            prefix = f"{field.name}."
            if inner := {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}:
                kind: Any = next(iter(get_args(field.type)), field.type)
                values[field.name] = kind.from_arrays(inner)
        return cls(**values)

    def save(self, path: Path) -> None:
        save_arrays(path, self.arrays())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.from_arrays(load_arrays(path))
        except (TypeError, AttributeError) as error:
            raise UserError(f"{path} does not hold the arrays of a {cls.__name__}: {error}.") from error

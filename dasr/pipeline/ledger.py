"""What each step last wrote in a work folder, and from what. Only files listed here are ever replaced or deleted."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from dasr.core.errors import UserError, listing
from dasr.core.files import read_json, sha256, write_json

PRIVATE = ".dasr"


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    return sha256(path)[:24]


def stamp(path: str) -> list[int] | None:
    """Stands for the content of a file outside the work folder, which may be too large to read at every run."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


@dataclass(frozen=True)
class Record:
    stage: int
    fingerprint: dict[str, Any]  # "code", "options" and "inputs"
    watched: dict[str, list[int] | None] = field(default_factory=dict)  # outside files, and their stamps
    files: dict[str, tuple[int, str]] = field(default_factory=dict)  # outputs, with their sizes and digests
    figures: dict[str, Any] = field(default_factory=dict)
    usage: dict[str, float] = field(default_factory=dict)
    not_needed: str | None = None
    finished: bool = True


class Ledger:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._folder = root / PRIVATE / "steps"
        self.records = {path.stem: Record(**read_json(path)) for path in sorted(self._folder.glob("[!.]*.json"))}

    def digest_of(self, path: str) -> str:
        """Of every output at or under `path`."""
        outputs = (item for record in self.records.values() for item in record.files.items())
        return digest({name: content for name, (_, content) in outputs if is_within(name, path)})

    def damage(self, name: str) -> str | None:
        """Why a step's outputs cannot be used, if they cannot."""
        record = self.records.get(name)
        if record is None or not record.finished:
            return "it has not finished before"
        for file, (size, _) in record.files.items():
            if (stamp(str(self.root / file)) or [-1])[0] != size:
                return f"{file} is missing or changed"
        return None

    def staleness(self, name: str, fingerprint: dict[str, Any]) -> str | None:
        """Why a step must run, if it must."""
        if damage := self.damage(name):
            return damage
        record = self.records[name]
        for part in ("code", "options", "inputs"):
            old, new = record.fingerprint[part], fingerprint[part]
            if changed := sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key)):
                return f"{', '.join(changed[:3])} changed"
        return next((f"{path} changed" for path, old in record.watched.items() if stamp(path) != old), None)

    def current(self) -> dict[str, Record]:
        """The records whose inputs are still what they read, all the way back to the corpus."""
        current: dict[str, Record] = {}
        outdated: list[str] = []
        for name, record in self.records.items():
            if not record.finished or any(self.digest_of(p) != d for p, d in record.fingerprint["inputs"].items()):
                outdated += record.files
            else:
                current[name] = record
        for name, record in sorted(current.items(), key=lambda item: (item[1].stage, item[0])):
            if any(is_within(file, path) for path in record.fingerprint["inputs"] for file in outdated):
                outdated += current.pop(name).files
        return current

    def commit(self, name: str, record: Record, source: Path) -> None:
        """Moves a step's files from `source` into place. If that is cut short, the step counts as unfinished."""
        paths = sorted(path for path in source.rglob("[!.]*") if path.is_file())
        files = {path.relative_to(source).as_posix(): (path.stat().st_size, file_digest(path)) for path in paths}
        ours = {file for other in self.records.values() for file in other.files}
        if foreign := [str(self.root / file) for file in files if file not in ours and (self.root / file).exists()]:
            raise UserError(f"These files are in the way, and dasr did not write them. Move them:\n{listing(foreign)}")
        old = self.records[name].files if name in self.records else {}
        self._write(name, replace(record, files=old | files, finished=False))
        self._delete(old.keys() - files.keys())
        for file in files:
            (self.root / file).parent.mkdir(parents=True, exist_ok=True)
            (source / file).replace(self.root / file)
        self._write(name, replace(record, files=files))

    def discard(self, name: str) -> None:
        self._write(name, replace(self.records[name], finished=False))
        self._delete(self.records.pop(name).files)
        (self._folder / f"{name}.json").unlink()

    def _write(self, name: str, record: Record) -> None:
        write_json(self._folder / f"{name}.json", asdict(record))
        self.records[name] = record

    def _delete(self, files: Iterable[str]) -> None:
        for file in files:
            (self.root / file).unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # a folder stays while it holds anything
                for folder in Path(file).parents[:-1]:
                    (self.root / folder).rmdir()

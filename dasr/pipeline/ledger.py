"""What each step last wrote in a work folder, and from what. Only files listed here are ever replaced or deleted."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from dasr.core.errors import UserError, listing
from dasr.core.files import read_json, read_json_lines, sha256, write_json, write_lines

PRIVATE = ".dasr"
RESULTS = "results.json"  # as an input, it stands for the figures of all the steps that do not read it


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    return sha256(path)[:24]


def stamp(path: str) -> list[int] | None:
    """Stands for the content of a file outside the work folder, which may be too large to read at every run."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a million Paths take seconds)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


@dataclass(frozen=True)
class Record:
    stage: int
    fingerprint: dict[str, Any]  # "code", "options" and "inputs"
    files: dict[str, tuple[int, str]] = field(default_factory=dict)  # outputs, with their sizes and digests
    figures: dict[str, Any] = field(default_factory=dict)
    usage: dict[str, float] = field(default_factory=dict)
    not_needed: str | None = None
    finished: bool = True

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**{key: value for key, value in read_json(path).items() if key in cls.__dataclass_fields__})


class Ledger:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._folder = root / PRIVATE / "steps"
        self.records = {path.stem: Record.read(path) for path in sorted(self._folder.glob("[!.]*.json"))}

    def digest_of(self, path: str) -> str:
        """Of every output at or under `path`."""
        if path == RESULTS:
            return digest(
                {n: [r.figures, r.usage] for n, r in self.records.items() if path not in r.fingerprint["inputs"]}
            )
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
        if not (watched := self._folder / f"{name}.watched").exists():
            return "its record is incomplete"
        return next((f"{path} changed" for path, old in read_json_lines(watched) if stamp(path) != old), None)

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

    def commit(self, name: str, record: Record, source: Path, watched: Iterable[str]) -> None:
        """Moves a step's files from `source` into place. If that is cut short, the step counts as unfinished.

        `watched` are files outside the work folder. There may be millions, so their stamps are kept apart.
        """
        paths = sorted(path for path in source.rglob("[!.]*") if path.is_file())
        files = {path.relative_to(source).as_posix(): (path.stat().st_size, file_digest(path)) for path in paths}
        ours = {file for other in self.records.values() for file in other.files}
        if foreign := [str(self.root / file) for file in files if file not in ours and (self.root / file).exists()]:
            raise UserError(f"These files are in the way, and dasr did not write them. Move them:\n{listing(foreign)}")
        old = self.records[name].files if name in self.records else {}
        self._write(name, replace(record, files=old | files, finished=False))
        write_lines(self._folder / f"{name}.watched", (json.dumps([path, stamp(path)]) for path in watched))
        self._delete(old.keys() - files.keys())
        for file in files:
            (self.root / file).parent.mkdir(parents=True, exist_ok=True)
            (source / file).replace(self.root / file)
        self._write(name, replace(record, files=files))

    def discard(self, name: str) -> None:
        self._write(name, replace(self.records[name], finished=False))
        self._delete(self.records.pop(name).files)
        for suffix in ("watched", "json"):
            (self._folder / f"{name}.{suffix}").unlink(missing_ok=True)

    def _write(self, name: str, record: Record) -> None:
        write_json(self._folder / f"{name}.json", asdict(record))
        self.records[name] = record

    def _delete(self, files: Iterable[str]) -> None:
        for file in files:
            (self.root / file).unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # a folder stays while it holds anything
                for folder in Path(file).parents[:-1]:
                    (self.root / folder).rmdir()

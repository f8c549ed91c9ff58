"""Reading lhotse manifests: recordings and supervisions, or cuts. They are read as JSON, a line at a time."""

import gzip
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dasr.core.errors import UserError, suggest
from dasr.core.files import numbered_lines
from dasr.corpus.audio import Source
from dasr.corpus.fields import command_of, named_sets, parse_slots, source_of
from dasr.corpus.options import CorpusOptions
from dasr.corpus.roles import with_contexts
from dasr.corpus.utterance import LABELS, NO_AUDIO, Utterance

_NAME = re.compile(r"(.*?)(recordings|supervisions|cuts)(.*)\.jsonl?(?:\.gz)?")

Files = dict[str, dict[str, list[Path]]]  # by part, then by kind


class _Track(NamedTuple):
    """One file of a recording."""

    recording: str
    source: Source
    channels: tuple[int, ...]


def find_manifests(folder: Path) -> Files:
    """A part is named by its folder, and by what its file's name has besides the kind: `timit_cuts_train`."""
    parts: Files = defaultdict(lambda: defaultdict(list))
    for path in sorted([*folder.glob("*.json*"), *folder.glob("*/*.json*")]):
        if match := _NAME.fullmatch(path.name):
            after = re.sub(r"\.\d+$", "", match[3]).strip("_-.")  # without a shard's number
            inner = "" if path.parent.name == "manifests" else str(path.parent.relative_to(folder))
            parts["_".join(filter(None, [inner.strip("."), after or match[1].strip("_-.")]))][match[2]].append(path)
    return dict(parts)


def read_manifests(files: Files, options: CorpusOptions, problems: list[str]) -> dict[str, list[Utterance]]:
    """By set. Bad lines are left out, and named in `problems`."""
    for part in set(options.parts or ()) - files.keys():
        raise UserError(f'corpus.parts: no manifests are named "{part}". {suggest(part, files)}')
    # Recordings that go with no supervisions of their own serve every part, or else they are a set of bare audio.
    lacking = any(kinds.keys() == {"supervisions"} for kinds in files.values())
    common = [part for part, kinds in files.items() if kinds.keys() == {"recordings"} and lacking]
    sets = defaultdict[str, list[Utterance]](list)
    for part, name in named_sets(options.parts or [part for part in files if part not in common]).items():
        reader, kinds = _Reader(options.allow_commands, problems), files[part]
        recordings = kinds.get("recordings") or [path for one in common for path in files[one]["recordings"]]
        if "cuts" in kinds and "supervisions" not in kinds:
            reader.read(kinds["cuts"], "cut")
        else:
            reader.read(recordings, "recording" if "supervisions" in kinds else "bare")
            reader.read(kinds.get("supervisions", []), "supervision")
        sets[name] += filter(None, with_contexts(reader.rows, options.known_roles, bool(reader.tracks)))
    return dict(sets)


class _Reader:
    def __init__(self, allow_commands: bool, problems: list[str]) -> None:
        self.allow_commands, self.problems = allow_commands, problems
        self.tracks: dict[str, tuple[_Track, ...]] = {}  # empty for a recording that was refused
        self.rows: list[Utterance] = []
        self._origin, self._bases, self._layouts = "", tuple[Path, ...](), dict[tuple[int, ...], tuple[int, ...]]()

    def read(self, paths: Sequence[Path], kind: str) -> None:
        for path in paths:
            self._bases = Path.cwd(), *path.absolute().parents[:3]
            for self._origin, item in _items(path):
                try:
                    getattr(self, f"_{kind}")(json.loads(item) if isinstance(item, str) else item)
                except KeyError as error:
                    self.problems.append(f"{self._origin}: it lacks the field {error}.")
                except (ValueError, TypeError, AttributeError) as error:
                    self.problems.append(f"{self._origin}: {error}")

    def _recording(self, item: dict[str, Any]) -> None:
        key, tracks = str(item["id"]), []
        self.tracks[key] = ()
        if changes := {one["name"] for one in item.get("transforms") or ()} - {"Resample"}:
            raise ValueError(
                f'"{key}" is changed by {", ".join(sorted(changes))}. Give the original audio, or save it.'
            )
        for number, one in enumerate(item["sources"]):
            if one["type"] not in ("file", "command"):
                raise ValueError(f'the audio of "{key}" is of the type "{one["type"]}". Save it to a file.')
            is_file, channels = one["type"] == "file", tuple(one["channels"])
            source = (
                source_of(one["source"], self._bases) if is_file else command_of(one["source"], self.allow_commands)
            )
            name = f"{key}-{number}" if len(item["sources"]) > 1 else key
            tracks.append(_Track(name, source, self._layouts.setdefault(channels, channels)))
        self.tracks[key] = tuple(tracks)

    def _bare(self, item: dict[str, Any]) -> None:
        self._recording(item)
        for name, source, _ in self.tracks[str(item["id"])]:
            self.rows.append(Utterance(name, name, source, name, origin=self._origin))

    def _cut(self, item: dict[str, Any]) -> None:
        if "recording" not in item:
            raise ValueError("this cut has no recording of its own. Mixed cuts, and features alone, cannot be read.")
        self._recording(item["recording"])
        whole = {"id": item["id"], "start": 0, "duration": item["duration"], "channel": item["channel"]}
        for one in item["supervisions"] or [whole]:
            self._supervision(one | {"recording_id": item["recording"]["id"], "start": item["start"] + one["start"]})

    def _supervision(self, item: dict[str, Any]) -> None:
        recording, source, channel = str(item["recording_id"]), NO_AUDIO, None
        custom = (item.get("custom") or {}).items()
        labels = {name: _label(name, value) for name, value in custom if name in LABELS and value is not None}
        if recording in self.tracks:
            if not (tracks := self.tracks[recording]):
                return
            wanted = item.get("channel", 0)
            wanted = wanted if isinstance(wanted, list) else [wanted]
            if not (track := next((track for track in tracks if wanted[0] in track.channels), None)):
                raise ValueError(f'the recording "{recording}" has no channel {wanted[0]}.')
            recording, source = track.recording, track.source
            channel = track.channels.index(wanted[0]) if len(wanted) == 1 and len(track.channels) > 1 else None
        elif self.tracks and labels.get("role") != "system":
            raise ValueError(f'the recording "{recording}" is not among the recordings.')
        start, text, speaker = float(item["start"]), item.get("text"), sys.intern(str(item.get("speaker") or recording))
        if "dialogue" in labels:
            labels.setdefault("turn", round(1000 * start))
        end = round(start + float(item["duration"]), 7)
        said = None if text is None else str(text)
        self.rows.append(
            Utterance(
                str(item["id"]), recording, source, speaker, said, start, end, channel, origin=self._origin, **labels
            )
        )


def _label(name: str, value: Any) -> Any:
    if name.endswith("slots"):
        return parse_slots(value)
    if name == "turn":
        return int(value)
    text = str(value).strip()
    return sys.intern(text.lower() if name in ("role", "emotion") else text)


def _items(path: Path) -> Iterator[tuple[str, Any]]:
    """Lines of JSON, or the items of one list, each with its place."""
    name = str(path)
    if ".jsonl" in path.suffixes:
        return ((f"{name}, line {number}", line) for number, line in numbered_lines(path))
    try:
        content = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        return ((f"{name}, item {number}", item) for number, item in enumerate(content, 1))
    except (OSError, EOFError, ValueError, TypeError) as error:
        raise UserError(f"{path} is not a JSON list of lhotse's items: {error}.") from error

"""One stretch of speech and its labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from dasr.core.files import read_json_lines
from dasr.corpus.audio import Source

LONGEST_SECONDS = 600
MOST_WORDS = 5000
# A supervision's custom fields.
LABELS = "act", "context", "dialogue", "turn", "ctm", "role", "slots", "context_slots", "emotion", "subtask"
NO_AUDIO = Source("")


class Slot(NamedTuple):
    """A part of a turn's meaning. A bare act has no slot and no value."""

    act: str
    slot: str | None = None
    value: str | None = None


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    recording: str
    audio: Source
    speaker: str
    text: str | None = None
    start: float = 0.0
    end: float | None = None  # None: the recording's end
    channel: int | None = None  # None: all channels, mixed down
    act: str | None = None
    context: str | None = None  # the preceding act where it is known, such as a system's
    dialogue: str | None = None
    turn: int | None = None
    ctm: str | None = None  # "FILE CHANNEL" in CTM output, where that is not the recording and its channel
    origin: str = ""  # the file and line that define it, for messages
    role: str | None = None  # a "system" turn is known context, and no part of the classified turns' history
    slots: tuple[Slot, ...] | None = None
    context_slots: tuple[Slot, ...] | None = None  # those of the known preceding act
    emotion: str | None = None
    subtask: str | None = None

    @classmethod
    def of_file(cls, path: Path) -> Self:
        key = "_".join(path.stem.split())
        return cls(key, key, Source(str(path)), key, origin=str(path))

    @property
    def is_bare(self) -> bool:
        """Whether it is a recording and no more, so that nothing is lost by cutting it."""
        return self.end is None and self.text is None and self.act is None and self.emotion is None


def manifest_path(folder: Path, kind: str, name: str) -> Path:
    return folder / f"{kind}_{name}.jsonl.gz"


def read_utterances(folder: Path, name: str) -> list[Utterance]:
    """One set, from its lhotse manifests. They are read as JSON because importing lhotse takes seconds."""
    sources = {}
    for recording in read_json_lines(manifest_path(folder, "recordings", name)):
        source = recording["sources"][0]
        sources[recording["id"]] = Source(source["source"], source["type"] == "command")
    return [
        Utterance(
            id=row["id"],
            recording=row["recording_id"],
            audio=sources.get(row["recording_id"], NO_AUDIO),
            speaker=row["speaker"],
            text=row.get("text"),
            start=row["start"],
            end=row["start"] + row["duration"],
            channel=row["channel"] if isinstance(row["channel"], int) else None,
            **_labels(row.get("custom", {})),
        )
        for row in read_json_lines(manifest_path(folder, "supervisions", name))
    ]


def _labels(custom: dict[str, Any]) -> dict[str, Any]:
    own = {label: custom[label] for label in LABELS if label in custom}
    return own | {label: tuple(map(Slot._make, own[label])) for label in own if label.endswith("slots")}

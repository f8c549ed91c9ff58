"""Reading utterances.csv: a row for each turn, in spoken order."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from dasr.core.errors import UserError
from dasr.corpus.audio import Source
from dasr.corpus.fields import parse_slots, set_name, source_of
from dasr.corpus.roles import with_contexts
from dasr.corpus.spreadsheet import read_rows
from dasr.corpus.utterance import NO_AUDIO, Utterance

COLUMNS = {
    "audio": ("audiofile", "audiopath", "file", "filename", "path", "wav"),
    "text": ("sentence", "transcript", "transcription"),
    "speaker": ("speakerid",),
    "act": ("dialogact", "dialogueact", "intent"),
    "emotion": (),
    "dialogue": ("conversation", "conversationid", "dialog", "dialogid", "dialogueid"),
    "role": (),
    "channel": (),
    "start": ("begin", "starttime"),
    "end": ("endtime", "stop"),
    "split": ("set", "subset"),
    "id": ("utteranceid", "uttid"),
    "slots": (),
}
CHANNELS = {"a": 0, "b": 1, "l": 0, "r": 1, "left": 0, "right": 1}
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d*[.,]?\d+(?:e[-+]?\d+)?|\d+\.)\s*s?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")  # unless other times show that commas are decimal
_GROUPED = re.compile(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(\.\d{3})+,\d+")


def read_table(path: Path, problems: list[str], known_roles: Collection[str] = ()) -> dict[str, list[Utterance]]:
    """By set. Bad rows are left out, and named in `problems`."""
    bases, sources = (path.parent.absolute(), path.parent.absolute() / "audio", Path.cwd()), dict[str, Source]()
    rows, splits, name = list[Utterance](), list[str](), str(path)
    doubtful, decimal_commas = list[str](), False
    for number, cells in read_rows(path, COLUMNS, ("audio", "text"), problems):
        for time in filter(None, map(cells.get, ("start", "end"))):
            if _THOUSANDS.fullmatch(time):
                doubtful.append(f'{name}, line {number}: the comma in "{time}" may mark thousands. Use a point.')
            else:
                decimal_commas |= time.rfind(",") > time.rfind(".")
        audio = cells.get("audio", "").replace("\\", "/")
        if audio not in sources:
            sources[audio] = source_of(audio, bases) if audio else NO_AUDIO
        try:
            rows.append(_row(cells, sources[audio], number, f"{name}, line {number}"))
            splits.append(sys.intern(set_name(cells.get("split", ""))))
        except ValueError as error:
            problems.append(f"{name}, line {number}: {error}")
    problems += [] if decimal_commas else doubtful
    if not rows and not problems:
        raise UserError(f"{path} has no rows below its header.")
    spoken = any(sources)
    _name(rows, _recordings(sources))
    sets = defaultdict(list)
    for row, split in zip(with_contexts(rows, known_roles, spoken), splits, strict=True):
        if row and spoken and row.audio == NO_AUDIO:
            problems.append(
                f"{row.origin}: it names no audio. Only a turn of a role in corpus.known_roles may lack it."
            )
        elif row:
            sets[split].append(row)
    return dict(sets)


def _row(cells: dict[str, str], audio: Source, number: int, origin: str) -> Utterance:
    end, dialogue = cells.get("end", "-1"), cells.get("dialogue")
    return Utterance(
        cells.get("id", ""),
        "",
        audio,
        sys.intern(cells.get("speaker", "")),
        cells.get("text"),
        _seconds(cells["start"]) if "start" in cells else 0.0,
        None if re.fullmatch(r"-1([.,]0*)?", end) else _seconds(end),
        _channel(cells["channel"].lower()) if "channel" in cells else None,
        act=sys.intern(cells.get("act", "")) or None,
        dialogue=dialogue and sys.intern(dialogue),
        turn=number if dialogue else None,
        origin=origin,
        role=sys.intern(cells.get("role", "").lower()) or None,
        slots=parse_slots(cells["slots"]) if "slots" in cells else None,
        emotion=sys.intern(cells.get("emotion", "").lower()) or None,
    )


def _seconds(text: str) -> float:
    """A lone comma is a decimal one."""
    if _GROUPED.fullmatch(text):
        text = text.replace(min(".,", key=text.index), "")
    if not (match := _TIME.fullmatch(text)):
        raise ValueError(f'"{text}" is not a time. Write seconds, such as 61.5, or else 1:01.5.')
    return 3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + float(match[3].replace(",", "."))


def _channel(text: str) -> int:
    if text in CHANNELS:
        return CHANNELS[text]
    if not (match := re.fullmatch(r"(\d+)([.,]0*)?", text)):
        raise ValueError(f'"{text}" is not a channel. Count from 0, or write left or right.')
    return int(match[1])


def _recordings(sources: dict[str, Source]) -> dict[Source, str]:
    """A file's name without its suffix; or, where files share that, with their folders or even their suffixes."""
    paths = {source: path for path, source in sources.items()}
    names = {source: "_".join(path.rpartition("/")[2].rsplit(".", 1)[0].split()) for source, path in paths.items()}
    for length in (1, 0):
        counts = Counter(names.values())
        for source, name in names.items():
            if counts[name] > 1:
                names[source] = re.sub(r"[\s/]+", "_", paths[source].rsplit(".", length)[0]).lstrip("._")
    return names


def _name(rows: list[Utterance], recordings: dict[Source, str]) -> None:
    """Fills in recordings, missing ids and missing speakers, and spells each act and speaker in one way."""
    sizes, seen = Counter(row.audio for row in rows), Counter[Source]()
    act, speaker = _commonest([row.act or "" for row in rows]), _commonest([row.speaker for row in rows])
    for index, row in enumerate(rows):
        recording = key = recordings[row.audio]
        if not row.id and (sizes[row.audio] > 1 or not key):
            seen[row.audio] += 1
            key = f"{key or 'turn'}-{seen[row.audio]:0{max(len(str(sizes[row.audio])), 4)}}"
        key = row.id or key
        own = recording or key
        side = own if row.channel is None else f"{own}-{row.channel}"
        rows[index] = replace(
            row, id=key, recording=own, speaker=speaker(row.speaker) or side, act=act(row.act or "") or None
        )


def _commonest(labels: list[str]) -> Callable[[str], str]:
    """From a label to the commonest of those that differ from it only in letter case."""
    spellings = {label.casefold(): label for label, _ in reversed(Counter(labels).most_common())}
    return lambda label: spellings[label.casefold()]

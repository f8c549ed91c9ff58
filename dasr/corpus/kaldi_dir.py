"""Reading a Kaldi data directory. Its files may be in any order."""

import logging
import math
import sys
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from dasr.core.errors import UserError, listing
from dasr.core.files import keyed_lines
from dasr.corpus.audio import Source
from dasr.corpus.fields import command_of, parse_slots, source_of
from dasr.corpus.roles import SYSTEM, with_contexts
from dasr.corpus.utterance import NO_AUDIO, Utterance

log = logging.getLogger(__name__)

TABLES = ("text", "utt2spk", "utt2act", "utt2role", "utt2dialogue", "utt2slots", "utt2emotion")
FILES = ("wav.scp", "segments", "reco2file_and_channel", *TABLES)
CHANNELS = {"A": 0, "B": 1}


def read_data_dir(
    folder: Path,
    problems: list[str],
    allow_commands: bool = False,
    needs_audio: bool = True,
    known_roles: Collection[str] = (),
) -> list[Utterance]:
    """Bad lines are left out, and named in `problems`."""
    spoken = (folder / "wav.scp").is_file()
    if needs_audio and not spoken:
        raise UserError(f"{folder} is not a Kaldi data directory: it has no wav.scp.")
    # Kaldi's paths are relative to a recipe's folder, which is usually two above the data directory.
    bases = Path.cwd(), folder.absolute(), *folder.absolute().parents[:2]
    parsers: dict[str, Callable[[str], Any]] = {
        "wav.scp": partial(_source, bases=bases, allow_commands=allow_commands),
        "segments": _segment,
        "reco2file_and_channel": _ctm,
        "utt2dialogue": _place,
        "utt2slots": parse_slots,
        "utt2spk": sys.intern,
        "utt2act": sys.intern,
        "utt2role": str.lower,
        "utt2emotion": str.lower,
    }
    tables: dict[str, dict[str, tuple[int, Any]]] = {}
    for name in FILES:
        table = tables[name] = keyed_lines(folder / name, problems) if (folder / name).exists() else {}
        for key, (number, rest) in table.items() if name in parsers else ():
            try:
                tables[name][key] = number, parsers[name](rest)
            except ValueError as error:
                tables[name][key] = number, None
                problems.append(f"{folder / name}, line {number}: {error}")

    index = "segments" if (folder / "segments").exists() else "wav.scp"
    if not spoken:
        index = max(("text", "utt2spk", "utt2act"), key=lambda name: len(tables[name]))
    known = {SYSTEM, *map(str.lower, known_roles)}
    systems = {key: (0, "") for key, (_, role) in tables["utt2role"].items() if role in known}
    for name in TABLES:
        strays = [(row[0], key) for key, row in tables[name].items() if key not in tables[index] and key not in systems]
        if strays:
            lines = listing([f'line {number}: "{key}"' for number, key in strays])
            log.warning(
                "%s has %d id(s) that %s lacks. They are ignored:\n%s", folder / name, len(strays), index, lines
            )

    def value(name: str, key: str) -> Any:
        """An utterance's own are given once, and freed: a million lines take a gigabyte."""
        return (tables[name].pop if name in TABLES else tables[name].get)(key, (0, None))[1]

    def row(
        key: str,
        origin: str,
        recording: str,
        audio: Source,
        start: float = 0.0,
        end: float | None = None,
        channel: int | None = None,
    ) -> Utterance:
        dialogue, turn = value("utt2dialogue", key) or (None, None)
        return Utterance(
            key,
            recording,
            audio,
            value("utt2spk", key) or recording,
            value("text", key),
            start,
            end,
            channel,
            act=value("utt2act", key) or None,
            role=value("utt2role", key) or None,
            emotion=value("utt2emotion", key) or None,
            slots=value("utt2slots", key),
            dialogue=dialogue,
            turn=turn,
            ctm=value("reco2file_and_channel", recording),
            origin=origin,
        )

    rows, listed = [], str(folder / index)
    has_speakers, keys = bool(tables["utt2spk"]), list(tables[index])
    unlisted = [row(key, "", key, NO_AUDIO) for key in systems if key not in tables[index]]
    for key in keys:
        number, own = tables[index].pop(key) if index == "segments" else tables[index][key]
        origin = f"{listed}, line {number}"
        recording, *place = own if index == "segments" and own else [key]
        if has_speakers and not tables["utt2spk"].get(key, (0, ""))[1] and (spoken or key not in systems):
            problems.append(f'{origin}: utt2spk gives no speaker for "{key}".')
        if spoken and own and recording not in tables["wav.scp"]:
            problems.append(f'{origin}: the recording "{recording}" is not in wav.scp.')
        elif not spoken or (own and value("wav.scp", recording)):
            rows.append(row(key, origin, recording, value("wav.scp", recording) or NO_AUDIO, *place))
    return list(filter(None, with_contexts(rows + unlisted, known, spoken)[: len(rows)]))


def _source(entry: str, bases: tuple[Path, ...], allow_commands: bool) -> Source:
    if not entry:
        raise ValueError("expected an id, a space, then a path.")
    if not entry.endswith("|"):
        return source_of(entry, bases)
    return command_of(entry[:-1].strip(), allow_commands)


def _segment(rest: str) -> tuple[str, float, float | None, int | None]:
    try:
        recording, first, last, *more = rest.split()
        start, end = float(first), float(last)
        (channel,) = [CHANNELS[c] if c in CHANNELS else int(c) for c in more] or [None]  # type: ignore[list-item]
        if not math.isfinite(start + end):
            raise ValueError
    except ValueError:
        raise ValueError('expected "ID RECORDING START END [CHANNEL]", with times such as 1.25.') from None
    return sys.intern(recording), start, None if end == -1 else end, channel


def _ctm(rest: str) -> str:
    if len(rest.split()) != 2:
        raise ValueError('expected "RECORDING FILE CHANNEL".')
    return rest


def _place(rest: str) -> tuple[str, int]:
    fields = rest.split()
    if len(fields) != 2 or not fields[1].isdecimal():
        raise ValueError('expected "ID DIALOGUE TURN", where TURN is a whole number.')
    return fields[0], int(fields[1])

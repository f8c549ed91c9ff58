"""Reading a Kaldi data directory. Its files may be in any order."""

import itertools
import logging
import math
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from dasr.core.errors import UserError, line_error, listing
from dasr.core.files import keyed_lines
from dasr.corpus.audio import Source
from dasr.corpus.utterance import NO_AUDIO, Slot, Utterance

log = logging.getLogger(__name__)

TABLES = ("text", "utt2spk", "utt2act", "utt2role", "utt2dialogue", "utt2slots", "utt2emotion")
FILES = ("wav.scp", "segments", "reco2file_and_channel", *TABLES)
CHANNELS = {"A": 0, "B": 1}

_SLOTS = TypeAdapter(tuple[Slot, ...], config={"coerce_numbers_to_str": True})

Table = dict[str, tuple[int, str]]


def read_data_dir(folder: Path, allow_commands: bool = False, needs_audio: bool = True) -> list[Utterance]:
    """With `utt2role`, only a `system` turn's act is used, as the context of the next turn."""
    spoken = (folder / "wav.scp").is_file()
    if needs_audio and not spoken:
        raise UserError(f"{folder} is not a Kaldi data directory: it has no wav.scp.")
    tables = {name: keyed_lines(folder / name) if (folder / name).exists() else {} for name in FILES}
    sources = {key: _source(folder, *row, allow_commands) for key, row in tables["wav.scp"].items()}
    index = "segments" if (folder / "segments").exists() else "wav.scp"
    if not spoken:
        index = max(("text", "utt2spk", "utt2act"), key=lambda name: len(tables[name]))
    utterances = []
    for key, (number, rest) in tables[index].items():
        origin = f"{folder / index}, line {number}"
        if index == "segments":
            utterances.append(_segment(key, rest, sources, origin))
        else:
            utterances.append(Utterance(key, key, sources.get(key, NO_AUDIO), key, origin=origin))

    systems = {key for key, (_, role) in tables["utt2role"].items() if role.lower() == "system"}
    for name in TABLES:
        if strays := [
            (row[0], key) for key, row in tables[name].items() if key not in tables[index] and key not in systems
        ]:
            lines = listing([f'line {number}: "{key}"' for number, key in strays])
            log.warning(
                "%s has %d id(s) that %s lacks. They are ignored:\n%s", folder / name, len(strays), index, lines
            )
    if tables["utt2spk"]:
        lacking = [
            f'{u.origin}: "{u.id}"'
            for u in utterances
            if not tables["utt2spk"].get(u.id, (0, ""))[1] and (spoken or u.id not in systems)
        ]
        if lacking:
            raise UserError(
                f"{folder / 'utt2spk'} gives no speaker for {len(lacking)} utterance(s):\n{listing(lacking)}"
            )

    for number, rest in tables["reco2file_and_channel"].values():
        if len(rest.split()) != 2:
            raise line_error(folder / "reco2file_and_channel", number, 'expected "RECORDING FILE CHANNEL".')

    def value(name: str, key: str) -> str | None:
        return tables[name][key][1] if key in tables[name] else None

    places = {key: _place(folder / "utt2dialogue", *row) for key, row in tables["utt2dialogue"].items()}
    order = sorted(places, key=places.__getitem__)
    slots = {key: _slots(folder / "utt2slots", *row) for key, row in tables["utt2slots"].items()}
    prompts = {
        key: before
        for before, key in itertools.pairwise(order)
        if before in systems and places[before][0] == places[key][0]
    }
    return [
        replace(
            u,
            speaker=value("utt2spk", u.id) or u.recording,
            text=value("text", u.id),
            act=None if u.id in systems else value("utt2act", u.id) or None,
            context=value("utt2act", prompts.get(u.id, "")),
            role=(value("utt2role", u.id) or "").lower() or None,
            emotion=(value("utt2emotion", u.id) or "").lower() or None,
            slots=slots.get(u.id),
            context_slots=slots.get(prompts.get(u.id, "")),
            dialogue=places[u.id][0] if u.id in places else None,
            turn=places[u.id][1] if u.id in places else None,
            ctm=value("reco2file_and_channel", u.recording),
        )
        for u in utterances
    ]


def _source(folder: Path, number: int, entry: str, allow_commands: bool) -> Source:
    if not entry:
        raise line_error(folder / "wav.scp", number, "expected an id, a space, then a path.")
    if entry.endswith("|"):
        if not allow_commands:
            cause = "this is a shell command. If you trust the corpus, allow it with --set corpus.allow_commands=true."
            raise line_error(folder / "wav.scp", number, cause)
        return Source(entry[:-1].strip(), is_command=True)
    # Kaldi's paths are relative to a recipe's folder, which is usually two above the data directory.
    bases = (Path.cwd(), folder, *folder.absolute().parents[:2])
    paths = (base / entry for base in bases)
    return Source(entry if Path(entry).is_absolute() else str(next(filter(Path.exists, paths), Path(entry)).absolute()))


def _segment(key: str, rest: str, sources: dict[str, Source], origin: str) -> Utterance:
    try:
        recording, first, last, *more = rest.split()
        start, end = float(first), float(last)
        (channel,) = [CHANNELS[c] if c in CHANNELS else int(c) for c in more] or [None]  # type: ignore[list-item]
        if not math.isfinite(start + end):
            raise ValueError
    except ValueError:
        raise UserError(f'{origin}: expected "ID RECORDING START END [CHANNEL]", with times such as 1.25.') from None
    if recording not in sources:
        raise UserError(f'{origin}: the recording "{recording}" is not in wav.scp.')
    stop = None if end == -1 else end
    return Utterance(key, recording, sources[recording], key, start=start, end=stop, channel=channel, origin=origin)


def _slots(path: Path, number: int, rest: str) -> tuple[Slot, ...]:
    try:
        return _SLOTS.validate_json(rest or "[]")
    except ValidationError:
        cause = 'expected an id, then a JSON list such as [{"act": "inform", "slot": "food", "value": "thai"}].'
        raise line_error(path, number, cause) from None


def _place(path: Path, number: int, rest: str) -> tuple[str, int]:
    fields = rest.split()
    if len(fields) != 2 or not fields[1].isdecimal():
        raise line_error(path, number, 'expected "ID DIALOGUE TURN", where TURN is a whole number.')
    return fields[0], int(fields[1])

"""The HCRC Map Task corpus, in the XML of its release 2.1: moves, and the timed words that they span."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from xml.etree import ElementTree

from dasr.core.errors import UserError
from dasr.core.files import numbered_lines
from dasr.corpus.audio import Source
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.utterance import NO_AUDIO, Utterance

ROLES = {"g": "giver", "f": "follower"}
SPLITS = {"train": "train", "val": "dev", "test": "test"}


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    """Dialogues that no file in splits/ names are for training. `corpus.parts=[audio]` reads any audio too."""
    moves = next((path for pattern in ("", "*/", "*/*/") for path in folder.glob(f"{pattern}moves")), None)
    if moves is None:
        raise UserError(f"{folder} is not the Map Task corpus: it has no Data/moves/.")
    lists = {folder / f"splits/{split}_split.txt": name for split, name in SPLITS.items()}
    homes = {key: name for path, name in lists.items() if path.exists() for _, key in numbered_lines(path)}
    files, dialogues = list(lists), defaultdict[str, list[Utterance]](list)
    for path in sorted(moves.glob("*.[gf].moves.xml")):
        units = moves.parent / "timed-units" / path.name.replace("moves", "timed-units")
        files += [path, units]
        try:
            dialogues[path.name.partition(".")[0]] += _moves(path, units)
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise UserError(f"{path} or {units} is damaged: {error!r}") from error
    sets = defaultdict[str, list[Utterance]](list)
    audio = {path.name: path for path in folder.rglob("*.mix.wav")} if options.parts == ["audio"] else {}
    for key, own in dialogues.items():
        ordered = sorted(own, key=lambda move: (move.start, move.role))
        if games := sorted(moves.parent.glob(f"games/{key}.*xml")):
            files += games
            ordered = _with_games(ordered, games)
        if audio:  # the giver is on the left
            source = Source(str(audio.get(f"{key}.mix.wav", folder / f"{key}.mix.wav")))
            ordered = [replace(move, audio=source, channel=int(move.role == "follower")) for move in ordered]
        sets[homes.get(key, "train")] += [replace(move, turn=number) for number, move in enumerate(ordered)]
    return Corpus(to_manifests(sets), files)


def _with_games(moves: list[Utterance], paths: list[Path]) -> list[Utterance]:
    """A move's subtask is the innermost game that points to it, or else that of the move before."""
    places, games = {move.id: index for index, move in enumerate(moves)}, dict[int, str]()
    for path in paths:
        try:
            for game in ElementTree.parse(path).getroot().iter("game"):  # outer ones come first
                for child in game:
                    ends = [
                        places[name] for name in re.findall(r"id\((.*?)\)", child.get("href", "")) if name in places
                    ]
                    span = range(min(ends), max(ends) + 1) if ends else ()
                    games |= {index: game.attrib["type"] for index in span if moves[index].role == moves[ends[0]].role}
        except (ElementTree.ParseError, LookupError) as error:
            raise UserError(f"{path} is damaged: {error!r}") from error
    subtasks: Iterator[str] = accumulate(
        (games.get(index, "") for index in range(len(moves))), lambda before, own: own or before
    )
    return (
        [replace(move, subtask=own or "uncodable") for move, own in zip(moves, subtasks, strict=True)]
        if games
        else moves
    )


def _moves(path: Path, units_path: Path) -> Iterator[Utterance]:
    dialogue, role = path.name.split(".")[:2]
    units = list(ElementTree.parse(units_path).getroot())
    places = {unit.get("id"): index for index, unit in enumerate(units)}
    for move in ElementTree.parse(path).getroot().iter("move"):
        ends = [places[name] for child in move for name in re.findall(r"id\((.*?)\)", child.attrib["href"])]
        span = units[min(ends) : max(ends) + 1]
        words = [unit for unit in span if unit.tag == "tu"]
        yield Utterance(
            move.attrib["id"],
            dialogue,
            NO_AUDIO,
            f"{dialogue}.{role}",
            " ".join(word.text or "" for word in words),
            float((words or span)[0].attrib["start"]),
            float((words or span)[-1].attrib["end"]),
            act=move.attrib["label"],
            dialogue=dialogue,
            origin=str(path),
            role=ROLES[role],
        )

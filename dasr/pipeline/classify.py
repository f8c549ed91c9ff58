"""Acts for text, N-best lists and lattices, from a finished model."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dasr.acts.decision import Decision
from dasr.acts.loading import load_acts
from dasr.acts.turn import Turn
from dasr.core.errors import UserError, line_error, not_a_model
from dasr.core.executor import available_cores
from dasr.core.files import decoded_lines, numbered_lines
from dasr.corpus.utterance import Slot
from dasr.exchange.description import Description
from dasr.exchange.source import STANDARD, Source
from dasr.lang.dictionary import read_dictionary
from dasr.lang.vocabulary import Pronouncer
from dasr.lattice.hypothesis import Hypothesis
from dasr.pipeline.hypotheses import Heard, TurnLine, as_phones, from_text, read_heard, read_lines

BATCH_TURNS = 512
LATTICE_SUFFIXES = {".json", ".jsonl", ".gz", ".ark", ".slf", ".lat", ".fst", ".pt"}


class Classifier:
    """A model folder's detectors, without its recogniser. Below `threshold`, the act is "not sure"."""

    def __init__(self, folder: Path | str, threshold: float | None = None, nj: int | None = None) -> None:
        self.folder, self.threshold = Path(folder), threshold
        if not (acts := load_acts(self.folder / "acts", nj or available_cores())):
            raise not_a_model(folder, "has no dialogue-act detectors", "Stage 10 writes them, as model/acts/.")
        self.acts = acts

    @cached_property
    def _pronouncer(self) -> Pronouncer:
        own = self.folder / "acts/dictionary.txt"
        return Pronouncer(read_dictionary(own if own.exists() else self.folder / "dictionary.txt"))

    def turn(
        self,
        said: str | Sequence[Hypothesis],
        previous: Turn | None = None,
        context: str | None = None,
        context_slots: Sequence[Sequence[str | None]] = (),
        role: str | None = None,
    ) -> Turn:
        """From text, or from hypotheses with the best first. `context` is the known preceding act."""
        heard = from_text(said) if isinstance(said, str) else Heard(tuple(said))
        line = TurnLine(context=context, context_slots=tuple(map(Slot._make, context_slots)), role=role)
        return _turn(line, heard, as_phones([heard], self._pronouncer)[0], previous)

    def classify(self, *turns: str | Turn) -> list[Decision]:
        """Each text is taken alone."""
        return self.acts.predict([self.turn(one) if isinstance(one, str) else one for one in turns], self.threshold)

    def classify_file(
        self, path: Path | str, dialogue: bool = False, explain: bool = False, acoustic_scale: float | None = None
    ) -> Iterator[dict[str, Any]]:
        """What `dasr classify` prints. From standard input, which is "-", each line is answered as it comes."""
        items, latest = self._read(Path(path), dialogue, acoustic_scale), dict[str | None, Turn]()
        while batch := list(islice(items, 1 if str(path) == STANDARD else BATCH_TURNS)):
            turns = []
            for (line, words), phones in zip(
                batch, as_phones([one for _, one in batch], self._pronouncer), strict=True
            ):
                turns.append(_turn(line, words, phones, latest.get(line.dialogue)))
                if line.dialogue is not None:
                    latest[line.dialogue] = turns[-1]
            for turn, decision in zip(turns, self.classify(*turns), strict=True):
                yield decision.to_json(turn.id) | ({"evidence": self.acts.explain(turn)} if explain else {})

    def _read(self, path: Path, dialogue: bool, scale: float | None) -> Iterator[tuple[TurnLine, Heard]]:
        lines: Iterator[tuple[int, str]]
        if str(path) == STANDARD:
            name, lines = "stdin", (pair for pair in decoded_lines(sys.stdin.buffer, "stdin") if pair[1])
        elif not path.exists():
            raise UserError(f"{path} does not exist. Give a file, or put the text on standard input.")
        elif path.is_dir() or path.name.startswith("lat.") or LATTICE_SUFFIXES.intersection(path.suffixes):
            yield from read_heard(path, self.acts.hypotheses, scale)
            return
        else:
            name, lines = str(path), numbered_lines(path)
        first = list(islice(lines, 1))
        if first and first[0][1].startswith("{"):
            source = Source(io.BufferedReader(io.BytesIO()), name)  # it names the place of an error
            yield from read_lines(source, chain(first, lines), Description(), self.acts.hypotheses, scale)
        else:
            yield from _text_turns(name, chain(first, lines), dialogue)


def _text_turns(name: str, lines: Iterable[tuple[int, str]], dialogue: bool) -> Iterator[tuple[TurnLine, Heard]]:
    """A line's id is its number."""
    before = opened = -1
    for number, text in lines:
        before, opened = number, opened if number == before + 1 else number
        try:
            yield TurnLine(id=str(number), dialogue=str(opened) if dialogue else None), from_text(text)
        except UserError as error:
            raise line_error(name, number, str(error)) from None


def _turn(line: TurnLine, words: Heard, phones: Heard, previous: Turn | None) -> Turn:
    return Turn(
        line.id,
        words.hypotheses,
        phones.hypotheses,
        line.speaker or line.role or "",
        line.context,
        previous,
        alone=previous is None and line.dialogue is None,
        context_slots=line.context_slots,
        role=line.role,
        word_graph=words.graph,
    )

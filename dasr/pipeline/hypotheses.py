"""What a recogniser heard, ours or another's, in the form that detectors read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dasr.core.errors import UserError
from dasr.corpus.utterance import MOST_WORDS, Slot
from dasr.exchange.archive import open_lattices
from dasr.exchange.description import INFO, Description
from dasr.exchange.entry import Entry, require
from dasr.exchange.json_lines import Line, line_lattice, parse_line
from dasr.exchange.source import Source, open_source
from dasr.lang.mandarin import segmented
from dasr.lang.text import bare, tokens
from dasr.lang.vocabulary import Pronouncer
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.lattice import Lattice
from dasr.lattice.readout import Readout
from dasr.lattice.token_graph import TokenGraph


class Heard(NamedTuple):
    hypotheses: tuple[Hypothesis, ...] = ()
    graph: TokenGraph | None = None


class TurnLine(Line):
    """A line of nbest.jsonl or of confusion networks, or one with `text`. It may place the turn in a dialogue."""

    id: str = ""
    text: str | None = None
    dialogue: str | None = None
    speaker: str = ""
    role: str | None = None
    context: str | None = None
    context_slots: tuple[Slot, ...] = ()


def from_lattice(lattice: Lattice, readout: Readout, count: int) -> Heard:
    return Heard(tuple(readout.nbest(lattice, count)), readout.graph(lattice))


def words_of(text: str) -> tuple[str, ...]:
    """A transcript's words, as a recogniser would write them."""
    return tuple(word for word in map(bare, tokens(text)) if word)


def from_text(text: str) -> Heard:
    """Chinese is cut into words, unless its spaces show that it already is."""
    words = words_of(text if len(text) < 4 * len(text.split()) + 2 and " " in text else segmented(text))
    if len(words) > MOST_WORDS:
        raise UserError(f"the turn has {len(words)} words, and the limit is {MOST_WORDS}.")
    return Heard((Hypothesis(words),))


def as_phones(lists: Sequence[Heard], pronouncer: Pronouncer) -> list[Heard]:
    """Phone hypotheses from word hypotheses."""
    spelled = iter(pronouncer.spell([hypothesis.tokens for heard in lists for hypothesis in heard.hypotheses]))
    return [Heard(tuple(Hypothesis(next(spelled), posterior=h.posterior) for h in own.hypotheses)) for own in lists]


def read_heard(
    path: Path, count: int, acoustic_scale: float | None, wanted: Collection[str] | None = None
) -> Iterator[tuple[TurnLine, Heard]]:
    """From JSON lines, or from anything that `open_lattices` reads. Ids that are not `wanted` are passed over."""
    if path.is_file():
        with open_source(path) as source:
            if source.head.lstrip().startswith(b"{") or {".json", ".jsonl"}.intersection(path.suffixes):
                lines = ((number, text) for number, text in source.lines() if text)
                own = path.name == "nbest.jsonl" and (path.parent / INFO).is_file()
                description = Description.read(path.parent) if own else Description()
                yield from read_lines(source, lines, description, count, acoustic_scale, wanted)
                return

    def read(entry: Entry) -> tuple[TurnLine, Heard] | None:
        if wanted is not None and entry.id not in wanted:
            return None
        if len(entry.description.symbols) == 1 and entry.lattice.label.any():
            raise UserError("its labels are numbers. Put their table beside it, as symbols.txt.")
        readout = Readout(entry.description.symbols, None, entry.weights)
        return TurnLine(id=entry.id), from_lattice(entry.lattice, readout, count)

    yield from filter(None, open_lattices(path, acoustic_scale=acoustic_scale).map(read))


def read_lines(
    source: Source,
    lines: Iterator[tuple[int, str]],
    description: Description,
    count: int,
    acoustic_scale: float | None,
    wanted: Collection[str] | None = None,
) -> Iterator[tuple[TurnLine, Heard]]:
    """A list whose hypotheses all have posteriors is taken as it stands. Any other is ranked as a lattice."""
    for number, text in lines:
        line = parse_line(source, number, text, TurnLine)
        line.id = line.id or str(number)
        if wanted is not None and line.id not in wanted:
            continue
        listed = line.hypotheses or []
        if any(len(one.tokens) > MOST_WORDS for one in listed) or len((line.text or "").split()) > MOST_WORDS:
            raise source.error(number, line.id, f"the turn has more than {MOST_WORDS} words, which is the limit.")
        if line.text is not None and line.hypotheses is line.bins is None:
            yield line, from_text(line.text)
        elif listed and all(one.posterior is not None for one in listed):
            own = (Hypothesis(tuple(h.tokens), h.acoustic or 0, posterior=(h.posterior or 0) + 1e-30) for h in listed)
            best = sorted(own, key=lambda hypothesis: -hypothesis.posterior)[:count]
            total = sum(hypothesis.posterior for hypothesis in best)
            yield line, Heard(tuple(replace(one, posterior=one.posterior / total) for one in best))
        else:
            bundle = line_lattice(source, number, line, description.symbols, description.frame_shift)
            try:
                weights = require(description.weighed(bundle, acoustic_scale).weights)
            except UserError as error:
                raise source.error(number, line.id, str(error)) from None
            heard = from_lattice(bundle.union, Readout(description.symbols, None, weights), count)
            yield line, heard if line.bins else Heard(heard.hypotheses)

"""The files with which Kaldi's tools turn our transition ids into phones and times."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dasr.core.files import write_lines
from dasr.exchange.symbols import Symbols
from dasr.lang.lexicon import SILENCE_PHONE
from dasr.lang.text import EPSILON
from dasr.search.hmm import PAUSE, POSITIONS

MODEL, PHONES, BOUNDARIES = "transitions.mdl", "phones.txt", "word_boundary.int"
_POSITIONS = {"B": "begin", "I": "internal", "E": "end", "S": "singleton"}


def write_kaldi_model(folder: Path, phones: Sequence[str], states: int) -> None:
    """A monophone model whose phones are ours at each position. Its probabilities are placeholders."""
    named = [(f"{phone}_{mark}", kind) for phone in phones for mark, kind in _POSITIONS.items()]
    named[SILENCE_PHONE * POSITIONS + PAUSE] = phones[SILENCE_PHONE], "nonword"
    write_lines(folder / PHONES, Symbols([EPSILON, *(name for name, _ in named)]).lines())
    write_lines(folder / BOUNDARIES, (f"{number} {kind}" for number, (_, kind) in enumerate(named, 1)))
    write_lines(folder / MODEL, _transition_model(len(named), states))


def read_phones(path: Path) -> list[str]:
    """The names that `write_kaldi_model` was given."""
    table = Symbols.read(path)
    return [table[label].removesuffix("_B") for label in range(1, max(table), POSITIONS)]


def _transition_model(phones: int, states: int) -> Iterator[str]:
    yield from ("<TransitionModel>", "<Topology>", "<TopologyEntry>")
    yield f"<ForPhones> {' '.join(map(str, range(1, phones + 1)))} </ForPhones>"
    for state in range(states):  # the self-loop comes first, which gives it the lower id
        yield f"<State> {state} <PdfClass> {state} <Transition> {state} 0.5 <Transition> {state + 1} 0.5 </State>"
    yield from (f"<State> {states} </State>", "</TopologyEntry>", "</Topology>", f"<Triples> {phones * states}")
    yield from (f"{pdf // states + 1} {pdf % states} {pdf}" for pdf in range(phones * states))
    yield from ("</Triples>", f"<LogProbs> [ 0{' -0.693147' * (2 * phones * states)} ]", "</LogProbs>")
    yield "</TransitionModel>"

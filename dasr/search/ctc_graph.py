"""The decoding graph of a CTC model.

Each token is an HMM of one state, so its transition ids are those of a Kaldi model with that topology. The blanks that
follow a token count as more frames of it. Those after a word's last token are a silence, unless the model writes a
delimiter between words: then the silence starts there. As in compose.py, a word's label lies before its last token.
"""

from dataclasses import dataclass

import kaldifst
import numpy as np

from dasr.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from dasr.lang.lexicon import SILENCE_PHONE, Lexicon
from dasr.search.fst import DELTA, Arcs, Fst
from dasr.search.graph import Graph, Labels, expand_hmm_states
from dasr.search.hmm import ALONE, BEGINS, ENDS, INSIDE, PAUSE, POSITIONS
from dasr.search.transcript_graph import positions_in_words

STATES = 1
PAUSE_ID = 2 * (SILENCE_PHONE * POSITIONS + PAUSE) + 2


@dataclass(frozen=True, eq=False)
class OpenPath:
    """Lets `word` be any sequence of tokens. The arrays are by token."""

    word: int
    opens: BoolArray  # whether it may be a word's first
    follows: BoolArray  # or a later one
    costs: FloatArray


@dataclass(frozen=True, eq=False)
class Topology:
    columns: IntArray  # by token, a lexicon's "phone": its column of scores. That of silence is the blank
    delimiter: int | None = None  # the column of the token between words
    pauses: bool = True  # false keeps all blanks within words, which suits words that are phones


def build_ctc_graph(
    topology: Topology, lexicon: Lexicon, words: IntArray, grammar: Fst, open_path: OpenPath | None = None
) -> Graph:
    """`lexicon` spells `words` in tokens. `grammar` accepts them, and backs off by the label after the last word's."""
    symbols = _Symbols(topology, len(lexicon.words))
    graph = _lexicon(symbols, lexicon, words, open_path).to_openfst("olabel")
    graph = kaldifst.compose(graph, grammar.to_openfst("ilabel"))
    kaldifst.determinize_star(graph, DELTA, use_log=True)
    graph = _with_blanks(Fst.from_openfst(graph).merged(), symbols)
    free = np.zeros(int(max(topology.columns.max(), topology.delimiter or 0)) + 1)
    return expand_hmm_states(graph, symbols.labels(), free, free)


class _Symbols:
    """The input labels: 0; each token at each position, without and with a blank that must follow; the delimiter as
    it opens a silence and within one; a blank for each of all those; the words; and the back-off."""

    def __init__(self, topology: Topology, words: int) -> None:
        self.topology, self.words = topology, words
        self.delimiter = 1 + 2 * POSITIONS * len(topology.columns)
        self.blanks = self.delimiter + 2  # add this to a label for the blank that follows it
        self.first_word = 2 * self.blanks

    def token(self, tokens: IntArray, positions: IntArray | int, doubled: BoolArray | bool = False) -> IntArray:
        return 1 + 2 * (tokens * POSITIONS + positions) + doubled

    def labels(self) -> Labels:
        columns, delimiter, pauses = self.topology.columns, self.topology.delimiter, self.topology.pauses
        tokens, positions, _ = np.indices((len(columns), POSITIONS, 2)).reshape(3, -1)
        ids = np.concatenate([[0], 2 * (tokens * POSITIONS + positions) + 2, [PAUSE_ID, PAUSE_ID - 1]])
        pdfs = np.concatenate([[0], columns[tokens], [delimiter or 0] * 2])
        opening = np.concatenate([[True], (positions >= ENDS) & (pauses and delimiter is None), [False] * 2])
        blank_ids = np.where(opening, PAUSE_ID, (ids - 1) | 1)
        return Labels(
            np.pad(np.append(ids, blank_ids), (0, self.words + 1)),
            np.pad(np.append(pdfs, np.full(len(pdfs), columns[SILENCE_PHONE])), (0, self.words + 1)),
            np.pad(np.arange(self.words), (self.first_word, 1)),
        )


def _lexicon(symbols: _Symbols, lexicon: Lexicon, words: IntArray, open_path: OpenPath | None) -> Fst:
    start, ended, paused, spelling, within = range(5)
    delimited, backoff = symbols.topology.delimiter is not None, len(lexicon.words)
    ready = paused if delimited else ended  # where words start
    entries = np.flatnonzero(np.isin(lexicon.entry_words, words[words != (open_path.word if open_path else 0)]))
    lengths, word = np.diff(lexicon.phone_offsets)[entries], lexicon.entry_words[entries]
    tokens, positions = lexicon.phones_of(entries), positions_in_words(lengths)
    doubled = (tokens == np.roll(tokens, -1)) & (positions < ENDS)
    inputs = np.insert(
        symbols.token(tokens, positions, doubled), offsets_of(lengths)[1:] - 1, symbols.first_word + word
    )
    offsets = offsets_of(lengths + 1)
    targets = np.arange(len(inputs)) + within + 1
    sources, outputs, costs = targets - 1, np.zeros_like(targets), np.zeros(len(targets))
    firsts = offsets[:-1]
    sources[firsts], outputs[firsts], costs[firsts] = ready, word, -np.log(lexicon.probabilities[entries])
    targets[offsets[1:] - 1] = ended
    # The model backs off before a delimiter, so that a sentence's end can be reached with one or without.
    backing = np.array([start, ended] if delimited else [ended])
    groups: list[Arcs] = [
        (sources, targets, inputs, outputs, costs),
        (backing, backing, symbols.first_word + backoff, backoff, 0),
        (start, ready, 0, 0, 0),
    ]
    if delimited:
        groups += [([start, ended], paused, symbols.delimiter, 0, 0), (paused, paused, symbols.delimiter + 1, 0, 0)]
    if open_path:
        groups.append((ready, spelling, symbols.first_word + open_path.word, open_path.word, 0))
        for source, target, position in (
            (spelling, ended, ALONE),
            (spelling, within, BEGINS),
            (within, within, INSIDE),
            (within, ended, ENDS),
        ):
            allowed = np.flatnonzero(open_path.opens if source == spelling else open_path.follows)
            groups.append((source, target, symbols.token(allowed, position), 0, open_path.costs[allowed]))
    finals = np.full(len(inputs) + within + 1, np.inf)
    finals[[ended, paused]] = 0
    return Fst.of(start, finals, *groups)


def _with_blanks(fst: Fst, symbols: _Symbols) -> Fst:
    """Each token leads to a new state, from which a blank leads on; so does an empty arc, unless the token doubles."""
    inputs, targets, count = fst.arcs["input"], fst.arcs["target"].copy(), len(fst.finals)
    spoken = np.flatnonzero((inputs > 0) & (inputs < symbols.blanks))
    keys = np.append(fst.start, targets[spoken]).astype(np.int64) * symbols.blanks + np.append(0, inputs[spoken])
    keys, numbers = np.unique(keys, return_inverse=True)
    (old, label), new = np.divmod(keys, symbols.blanks), count + np.arange(len(keys))
    targets[spoken] = new[numbers[1:]]
    optional = (label % 2 == 1) | (label == 0) | (label >= symbols.delimiter)
    return Fst.of(
        int(new[numbers[0]]),
        np.append(fst.finals, np.full(len(new), np.inf, np.float32)),
        (fst.sources, targets, inputs, 0, fst.arcs["cost"]),
        (new, old, symbols.blanks + label, 0, 0),
        (new[optional], old[optional], 0, 0, 0),
    )

"""Forced alignment of a CTC model's phones, by the decoder."""

import numpy as np

from dasr.core.arrays import FloatArray, IntArray
from dasr.features.mfcc import FRAME_SHIFT
from dasr.lang.lexicon import SILENCE_PHONE, Lexicon
from dasr.lattice.lattice import Weights
from dasr.lattice.paths import best_path
from dasr.search.acceptors import of_sentences
from dasr.search.alignment import Alignments
from dasr.search.beam_search import SearchOptions, search
from dasr.search.ctc_graph import STATES, Topology, build_ctc_graph
from dasr.search.hmm import PHONE, POSITION, POSITIONS, phone_starts
from dasr.search.transcript_graph import NO_ENTRY

SEARCH = SearchOptions(
    acoustic_scale=1, beam=200, min_active=0, max_active=500, lattice_beam=1e-3, max_arcs_per_frame=1
)


def align_ctc(scores: FloatArray, shift: float, words: IntArray, frames: int, lexicon: Lexicon) -> Alignments:
    """By the words' first pronunciations. A phone lasts until the next one; durations add up to `frames`, of 10 ms."""
    entries = lexicon.entry_offsets[words]
    entries = entries[lexicon.entry_phones[lexicon.phone_offsets[entries]] != SILENCE_PHONE]
    spellings = ([lexicon.phones[p] for p in lexicon.phones_of(entry)] for entry in entries[:, None])
    own = Lexicon.build({str(number): [tuple(phones)] for number, phones in enumerate(spellings)}, lexicon.phones)
    said = np.arange(1, len(own.words))
    graph = build_ctc_graph(Topology(np.arange(len(own.phones))), own, said, of_sentences([said], np.zeros(1)))
    lattice = search(graph, scores, SEARCH)
    path = best_path(lattice, Weights(1.0)) if lattice.complete else np.empty(0, np.int64)
    ids = lattice.ids_of(path)
    starts, phones = phone_starts(ids, STATES)
    contexts, owners = np.zeros((len(phones), 4), np.int32), np.full(len(phones), NO_ENTRY, np.int32)
    contexts[:, PHONE], contexts[:, POSITION] = phones, (ids[starts] - 1) // 2 % POSITIONS
    if len(phones):
        owners[phones != SILENCE_PHONE] = np.repeat(entries, np.diff(own.phone_offsets))
    edges = np.append(np.rint(starts * shift / FRAME_SHIFT).clip(max=frames), frames).astype(np.int32)
    score = lattice.acoustic[path].sum(keepdims=True)
    return Alignments(np.array([len(phones)]), score, contexts, owners, np.diff(edges)[:, None])

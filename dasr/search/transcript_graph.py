"""The phone graphs of transcripts, for forced alignment: every pronunciation, with optional silence between words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dasr.core.arrays import FloatArray, IntArray, offsets_of, ranges
from dasr.lang.lexicon import SILENCE_PHONE, Lexicon
from dasr.search.hmm import ALONE, BEGINS, ENDS, INSIDE

NO_ENTRY = -1


class TranscriptGraphs(NamedTuple):
    """A unit is a phone in one context. It runs from the edge before that phone to the edge after it.

    Units and edges are in topological order, numbered through all the utterances.
    """

    offsets: IntArray  # by utterance, into the units
    contexts: IntArray  # (units, 4)
    entries: IntArray  # by unit: its lexicon entry, or NO_ENTRY for optional silence
    edge_in: IntArray
    edge_out: IntArray
    scores: FloatArray  # by unit: pronunciation and silence scores
    opens: IntArray  # by unit: 1 if it may be the utterance's first
    closes: IntArray


def positions_in_words(lengths: IntArray) -> IntArray:
    """The position of each phone, for words of these lengths."""
    offsets = offsets_of(lengths)
    positions = np.full(offsets[-1], INSIDE)
    positions[offsets[:-1]], positions[offsets[1:] - 1] = BEGINS, ENDS
    positions[offsets[:-1][lengths == 1]] = ALONE
    return positions


def _pairs(left: IntArray, right: IntArray) -> tuple[IntArray, IntArray]:
    """Every (i, j) with left[i] == right[j], in the order of i."""
    order = np.argsort(right, kind="stable")
    counts = np.bincount(right, minlength=left.max(initial=0) + 1)
    return np.repeat(np.arange(len(left)), counts[left]), order[ranges(offsets_of(counts)[left], counts[left])]


def compile_transcripts(transcripts: Sequence[IntArray], lexicon: Lexicon) -> TranscriptGraphs:
    # An utterance is a row of slots: start, silence, word, silence, ..., word, silence, end.
    slot_offsets = offsets_of([2 * len(words) + 3 for words in transcripts])
    slot_utterance = np.repeat(np.arange(len(transcripts)), np.diff(slot_offsets))
    rank = np.arange(slot_offsets[-1]) - slot_offsets[slot_utterance]
    is_start, is_end, is_silence = rank == 0, np.roll(rank == 0, -1), rank % 2 == 1
    word = np.zeros(len(rank), np.int64)
    word[~(is_start | is_end | is_silence)] = np.concatenate(transcripts)

    # A slot holds chains of phones: one for each of a word's entries, or a lone silence.
    choices = np.maximum(np.diff(lexicon.entry_offsets)[word], 1)
    slot = np.repeat(np.arange(len(word)), choices)
    entry = np.where(word[slot] > 0, ranges(lexicon.entry_offsets[word], choices), NO_ENTRY)
    lengths = np.where(entry == NO_ENTRY, 1, np.diff(lexicon.phone_offsets)[entry])
    firsts = offsets_of(lengths)
    chain = np.repeat(np.arange(len(entry)), lengths)
    phones = np.full(len(chain), SILENCE_PHONE)
    phones[entry[chain] != NO_ENTRY] = lexicon.phones_of(entry[entry != NO_ENTRY])

    # Edges join the phones of a chain, and each chain to those of the next slot and, past a silence, the one after.
    pause = np.where(entry == NO_ENTRY, lexicon.silence_first, lexicon.silence_after[entry])
    pronunciation = np.where(entry == NO_ENTRY, 0, np.log(lexicon.probabilities[entry]))
    inner = np.flatnonzero(np.diff(chain) == 0)
    tails: list[IntArray] = [inner]
    heads: list[IntArray] = [inner + 1]
    scores = [np.zeros(len(inner))]
    for hop, allowed, score in (
        (1, ~is_end[slot], np.where(is_silence[slot], 0, np.log(pause))),
        (2, ~(is_end | is_silence)[slot], np.log1p(-pause)),
    ):
        leaving = np.flatnonzero(allowed)
        chosen, following = _pairs(slot[leaving] + hop, slot)
        tails.append(firsts[leaving[chosen] + 1] - 1)
        heads.append(firsts[following])
        scores.append(score[leaving[chosen]] + pronunciation[following])
    order = np.argsort(np.concatenate(heads), kind="stable")
    tail, head = np.concatenate(tails)[order], np.concatenate(heads)[order]
    edge_score = np.concatenate(scores)[order]

    edge_in, edge_out = _pairs(head, tail)
    before, node, after = tail[edge_in], head[edge_in], head[edge_out]
    node_slot = slot[chain]
    closes = is_end[node_slot[after]]
    return TranscriptGraphs(
        offsets=offsets_of(np.bincount(slot_utterance[node_slot[node]], minlength=len(transcripts))),
        contexts=np.column_stack(
            [phones[node], positions_in_words(lengths)[node], phones[before], phones[after]]
        ).astype(np.int32),
        entries=entry[chain[node]].astype(np.int32),
        edge_in=edge_in.astype(np.int32),
        edge_out=edge_out.astype(np.int32),
        scores=(edge_score[edge_in] + closes * edge_score[edge_out]).astype(np.float32),
        opens=is_start[node_slot[before]].astype(np.int8),
        closes=closes.astype(np.int8),
    )

"""Pronunciation and silence probabilities from alignments (Chen and others, Interspeech 2015)."""

from dataclasses import replace

import numpy as np

from dasr.lang.lexicon import Lexicon
from dasr.search.alignment import Alignments
from dasr.search.hmm import ENDS, POSITION
from dasr.search.transcript_graph import NO_ENTRY

SILENCE_SMOOTHING = 4  # occurrences, at the overall rate
SILENCE_RANGE = 0.02, 0.98


def learn_probabilities(lexicon: Lexicon, alignments: Alignments) -> Lexicon:
    entries, offsets = alignments.entries, np.unique(alignments.offsets)
    ends = (entries != NO_ENTRY) & (alignments.contexts[:, POSITION] >= ENDS)
    counts = np.bincount(entries[ends], minlength=len(lexicon.probabilities)) + 1.0
    likeliest = np.maximum.reduceat(counts, lexicon.entry_offsets[1:-1])

    # Silence after an utterance's last word tells nothing about pauses between words.
    pauses = np.append(entries[1:] == NO_ENTRY, False)
    last = offsets[1:] - 1
    ends[last - (entries[last] == NO_ENTRY)] = False
    seen, paused = (np.bincount(entries[chosen], minlength=len(counts)) for chosen in (ends, ends & pauses))
    overall = (paused.sum() + 1) / (seen.sum() + 2)
    return replace(
        lexicon,
        probabilities=counts / likeliest[lexicon.entry_words - 1],
        silence_after=np.clip((paused + SILENCE_SMOOTHING * overall) / (seen + SILENCE_SMOOTHING), *SILENCE_RANGE),
        silence_first=float(np.clip((entries[offsets[:-1]] == NO_ENTRY).mean(), *SILENCE_RANGE)),
    )

"""Cepstra for a whole set of utterances, written to disk as they come."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from dasr.core.arrays import FloatArray, runs
from dasr.core.executor import Executor
from dasr.corpus.audio import AudioError, read_span
from dasr.corpus.utterance import Utterance
from dasr.features.cepstra import FRAMES_FILE, Cepstra, map_frames
from dasr.features.mfcc import Mfcc

BATCH_SECONDS = 60


def extract(utterances: Sequence[Utterance], mfcc: Mfcc, folder: Path, executor: Executor) -> dict[str, str]:
    """Fills `folder` for `Cepstra.load`. An unreadable utterance gets no frames; returns their ids and causes."""

    def compute(run: slice) -> list[FloatArray | AudioError]:
        results: list[FloatArray | AudioError] = []
        for source, group in groupby(utterances[run], lambda utterance: utterance.audio):
            spans = list(group)
            try:
                with source.open() as file:
                    results += [
                        mfcc(read_span(file, mfcc.options.sample_rate, u.start, u.end, u.channel)) for u in spans
                    ]
            except AudioError as error:
                results += [error] * len(spans)
        return results

    folder.mkdir(parents=True, exist_ok=True)
    batches = runs(np.ceil([(u.end or 0) - u.start for u in utterances]).astype(int), BATCH_SECONDS)
    lengths: list[int] = []
    failures = {}
    with (folder / FRAMES_FILE).open("wb") as output:
        for results in executor.spread(compute, batches, "features"):
            for result in results:
                if isinstance(result, AudioError):
                    failures[utterances[len(lengths)].id] = str(result)
                    lengths.append(0)
                else:
                    output.write(result.tobytes())
                    lengths.append(len(result))
    Cepstra.of(map_frames(folder, mfcc.options.cepstra), lengths, [u.speaker for u in utterances]).save_index(folder)
    return failures

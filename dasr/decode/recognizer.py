"""From cepstra to word and phone lattices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import Field

from dasr.acoustic.fmllr import FmllrOptions, adaptation_utterances, estimate_speakers
from dasr.acoustic.model import AcousticModel, SpeakerTransforms
from dasr.core.arrays import BoolArray, IntArray, offsets_of, runs
from dasr.core.device import CPU, Device
from dasr.core.executor import Executor
from dasr.core.options import Options
from dasr.decode.k2_search import K2Search
from dasr.features.cepstra import Cepstra
from dasr.lang.lexicon import Lexicon
from dasr.lattice.determinize import determinize
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.minimize import minimize
from dasr.lattice.paths import best_path
from dasr.lattice.prune import prune
from dasr.lattice.word_align import align_tokens
from dasr.search.alignment import Alignments
from dasr.search.beam_search import SearchOptions, search
from dasr.search.graph import Graph
from dasr.search.hmm import id_roles

Unit = Literal["words", "phones"]
BATCH_FRAMES = 1500  # the least that is worth a task of its own
K2_FRAMES = 20_000  # in one of its batches
MOST_FRAME_ARCS = 2000  # arcs a frame that determinisation starts from


class FirstPassOptions(Options):
    beam: float = Field(gt=0)
    max_active: int = Field(ge=1, le=1_000_000)
    passes: int = Field(ge=0, le=5)


class RecognizerOptions(Options):
    words: SearchOptions
    phones: SearchOptions
    first_pass: FirstPassOptions


@dataclass(frozen=True, eq=False)
class Recognizer:
    acoustic: AcousticModel
    lexicon: Lexicon
    graphs: Mapping[Unit, Graph]
    options: RecognizerOptions
    fmllr: FmllrOptions

    @cached_property
    def _roles(self) -> tuple[BoolArray, BoolArray]:
        return id_roles(len(self.lexicon.phones))

    def decode(
        self, cepstra: Cepstra, transforms: SpeakerTransforms | None, device: Device = CPU, k2: K2Search | None = None
    ) -> list[dict[Unit, Lattice]]:
        """Minimal lattices with an arc for each token. What `k2` leaves empty goes to our own search."""
        results: list[dict[Unit, Lattice]] = [{} for _ in range(len(cepstra))]
        for batch in runs(cepstra.lengths, K2_FRAMES if k2 else 1):
            views = (self.acoustic.view(cepstra[i : i + 1], transforms) for i in range(batch.start, batch.stop))
            scores = [model.gmms.log_likelihoods(features, device) for model, features in views]
            for unit, graph in self.graphs.items():
                options = getattr(self.options, unit)
                found = k2(unit, graph, scores, options) if k2 else [None] * len(scores)
                for result, own, lattice in zip(results[batch], scores, found, strict=True):
                    result[unit] = self._finish(lattice or search(graph, own, options), len(own), options)
        return results

    def _finish(self, lattice: Lattice, frames: int, options: SearchOptions) -> Lattice:
        weights, beam = Weights(options.acoustic_scale), options.lattice_beam
        most_arcs = int(options.max_arcs_per_frame * frames) + 1
        if lattice.num_arcs > MOST_FRAME_ARCS * (frames + 1):
            lattice = prune(lattice, weights, beam, MOST_FRAME_ARCS * (frames + 1))
        lattice = align_tokens(determinize(lattice, weights, beam, most_arcs), *self._roles)
        return minimize(prune(lattice, weights, beam, most_arcs).rounded())

    def transcribe(self, cepstra: Cepstra, transforms: SpeakerTransforms | None, executor: Executor) -> list[IntArray]:
        """The best words of a narrow search, with no lattice."""
        narrow = self.options.first_pass.model_dump(exclude={"passes"}) | {"lattice_beam": 1e-3, "min_active": 20}
        options = self.options.words.model_copy(update=narrow)

        def run(batch: slice) -> list[IntArray]:
            words = []
            for index in range(batch.start, batch.stop):
                model, features = self.acoustic.view(cepstra[index : index + 1], transforms)
                lattice = search(self.graphs["words"], model.gmms.log_likelihoods(features, executor.device), options)
                words.append(lattice.tokens(best_path(lattice, Weights(options.acoustic_scale))))
            return words

        return [
            words for batch in executor.map(run, runs(cepstra.lengths, BATCH_FRAMES), "first pass") for words in batch
        ]

    def adapt(
        self, cepstra: Cepstra, executor: Executor, known: Sequence[IntArray] | None = None
    ) -> SpeakerTransforms | None:
        """One transform for each speaker, from the words that are `known` or else recognised.

        None if the model was not trained for adaptation.
        """
        if self.acoustic.unadapted_gmms is None:
            return None
        samples = adaptation_utterances(cepstra, self.fmllr)
        samples = [own if cepstra.lengths[own].sum() >= self.fmllr.least_frames else own[:0] for own in samples]
        chosen, rows = np.concatenate(samples), offsets_of(list(map(len, samples)))
        transforms = SpeakerTransforms.of([None] * len(samples), self.acoustic.gmms.means.shape[1])
        some, own = cepstra[chosen], [np.arange(*pair) for pair in pairwise(rows)]
        for number in range(self.options.first_pass.passes if len(chosen) else 0):
            words = [known[index] for index in chosen] if known else self.transcribe(some, transforms, executor)
            for _ in range(1 if number else 2):  # a first estimate is worth aligning again with
                alignments = self.align(some, words, transforms, executor)
                transforms = estimate_speakers(self.acoustic, some, own, alignments, transforms, self.fmllr, executor)
        return transforms

    def align(
        self, cepstra: Cepstra, words: Sequence[IntArray], transforms: SpeakerTransforms | None, executor: Executor
    ) -> Alignments:
        return align_speakers(self.acoustic, self.lexicon, cepstra, words, transforms, executor)


def align_speakers(
    acoustic: AcousticModel,
    lexicon: Lexicon,
    cepstra: Cepstra,
    words: Sequence[IntArray],
    transforms: SpeakerTransforms | None,
    executor: Executor,
) -> Alignments:
    """Forced alignment, with each speaker adapted or not as `transforms` allows."""

    def run(batch: slice) -> Alignments:
        model, features = acoustic.view(cepstra[batch], transforms)
        return model.align(features, cepstra[batch].offsets, words[batch], lexicon)

    batches = [
        slice(first + part.start, first + part.stop)
        for first, stop in cepstra.speaker_runs()
        for part in runs(cepstra.lengths[first:stop], 4 * BATCH_FRAMES)
    ]
    return Alignments.join(list(executor.map(run, batches, "aligning")))

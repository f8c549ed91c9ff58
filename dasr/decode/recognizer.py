"""From speech to word and phone lattices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from pydantic import Field

from dasr.acoustic.fmllr import FmllrOptions, adaptation_utterances, estimate_speakers
from dasr.acoustic.interface import Acoustic, SpeakerTransforms, Unit
from dasr.acoustic.model import AcousticModel
from dasr.core.arrays import BoolArray, FloatArray, IntArray, offsets_of, runs
from dasr.core.device import CPU, Device
from dasr.core.executor import Executor
from dasr.core.options import Options
from dasr.core.shared import Shared
from dasr.decode.commands import Commands, mismatch
from dasr.decode.k2_search import K2Search
from dasr.decode.new_words import NewWords
from dasr.features.speech import Speech
from dasr.lang.lexicon import Lexicon
from dasr.lattice.determinize import determinize
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.minimize import minimize
from dasr.lattice.paths import best_path
from dasr.lattice.prune import prune
from dasr.lattice.word_align import align_tokens
from dasr.neural.ctc import PretrainedModel
from dasr.search.alignment import Alignments
from dasr.search.beam_search import SearchOptions, search
from dasr.search.graph import Graph
from dasr.search.hmm import id_roles

BATCH_FRAMES = 1500  # the least that is worth a task of its own
GREEDY = {"acoustic_scale": 100.0, "beam": 50.0, "lattice_beam": 1e-3}  # a search that follows the best tokens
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
class Recognizer(Shared):
    acoustic: Acoustic
    lexicon: Lexicon
    graphs: Mapping[Unit, Graph]
    options: RecognizerOptions
    fmllr: FmllrOptions
    commands: Commands | None = None  # if the words' graph is a grammar's

    @property
    def batch_frames(self) -> int:
        """The least that is worth a task of its own."""
        return max(BATCH_FRAMES, self.acoustic.batch_frames)

    @cached_property
    def searches(self) -> dict[Unit, SearchOptions]:
        """The options, as they apply to this model."""
        searches = {}
        for unit in self.graphs:
            options = getattr(self.options, unit)
            changes = {"acoustic_scale": options.acoustic_scale * self.acoustic.sharpness}
            if self.commands and unit == "words":
                changes |= self.commands.options.model_dump(include={"beam", "lattice_beam"})
            searches[unit] = options.model_copy(update=changes)
        return searches

    @cached_property
    def new_words(self) -> NewWords | None:
        if not isinstance(self.acoustic, PretrainedModel):
            return None
        return NewWords(self.acoustic.alphabet, self.lexicon, Weights(self.searches["words"].acoustic_scale))

    def decode(
        self, speech: Speech, transforms: SpeakerTransforms | None, device: Device = CPU, k2: K2Search | None = None
    ) -> list[dict[Unit, Lattice]]:
        """Minimal lattices with an arc for each token. What `k2` leaves empty goes to our own search."""
        results: list[dict[Unit, Lattice]] = [{} for _ in range(len(speech))]
        for batch in runs(speech.lengths, K2_FRAMES if k2 else self.acoustic.batch_frames):
            scores = self.acoustic.scores(speech[batch], list(self.graphs), transforms, device)
            for unit, graph in self.graphs.items():
                own = [matrices[unit] for matrices in scores]
                found = k2(unit, graph, own, self.searches[unit]) if k2 else [None] * len(own)
                for index, matrix, raw in zip(range(batch.start, batch.stop), own, found, strict=True):
                    lattice = self.lattice(unit, matrix, raw)
                    results[index][unit] = self.judged(lattice, matrix, speech, index) if unit == "words" else lattice
        return results

    def lattice(self, unit: Unit, scores: FloatArray, raw: Lattice | None = None) -> Lattice:
        """`raw` stands in for the search."""
        options = self.searches[unit]
        lattice, frames = raw or search(self.graphs[unit], scores, options), len(scores)
        weights, beam = Weights(options.acoustic_scale), options.lattice_beam
        most_arcs = int(options.max_arcs_per_frame * frames) + 1
        if lattice.num_arcs > MOST_FRAME_ARCS * (frames + 1):
            lattice = prune(lattice, weights, beam, MOST_FRAME_ARCS * (frames + 1))
        lattice = align_tokens(determinize(lattice, weights, beam, most_arcs), *self._roles[unit])
        return minimize(prune(lattice, weights, beam, most_arcs).rounded())

    def judged(self, lattice: Lattice, scores: FloatArray, speech: Speech, index: int) -> Lattice:
        """Under a grammar: the words as they sound, if it rejects them; or else the lattice of any second pass."""
        if not (commands := self.commands):
            return lattice
        options = self.searches["words"]
        if mismatch(lattice, scores, weights := Weights(options.acoustic_scale)) > commands.options.most_mismatch:
            return self.lattice("words", scores, search(commands.open_graph, scores, options.model_copy(update=GREEDY)))
        if graph := commands.second_graph(lattice, weights, speech, index):
            return self.lattice("words", scores, search(graph, scores, options))
        return lattice

    @cached_property
    def _roles(self) -> dict[Unit, tuple[BoolArray, BoolArray]]:
        names = {unit: self.acoustic.id_names(unit, self.lexicon) for unit in self.graphs}
        return {unit: id_roles(len(own), self.acoustic.states) for unit, own in names.items()}

    def transcribe(self, speech: Speech, transforms: SpeakerTransforms | None, executor: Executor) -> list[IntArray]:
        """The best words of a narrow search, with no lattice."""
        narrow = self.options.first_pass.model_dump(exclude={"passes"}) | {"lattice_beam": 1e-3, "min_active": 20}
        options = self.options.words.model_copy(update=narrow)

        def run(batch: slice) -> list[IntArray]:
            words = []
            for index in range(batch.start, batch.stop):
                (scores,) = self.acoustic.scores(speech[index : index + 1], ["words"], transforms, executor.device)
                lattice = search(self.graphs["words"], scores["words"], options)
                words.append(lattice.tokens(best_path(lattice, Weights(options.acoustic_scale))))
            return words

        return [
            words for batch in executor.spread(run, runs(speech.lengths, BATCH_FRAMES), "first pass") for words in batch
        ]

    def adapt(
        self, speech: Speech, executor: Executor, known: Sequence[IntArray] | None = None
    ) -> SpeakerTransforms | None:
        """One transform for each speaker, from the words that are `known` or else recognised.

        None if the model was not trained for adaptation.
        """
        if not isinstance(self.acoustic, AcousticModel) or self.acoustic.unadapted_gmms is None:
            return None
        samples = adaptation_utterances(speech, self.fmllr)
        samples = [own if speech.lengths[own].sum() >= self.fmllr.least_frames else own[:0] for own in samples]
        chosen, rows = np.concatenate(samples), offsets_of(list(map(len, samples)))
        transforms = SpeakerTransforms.of([None] * len(samples), self.acoustic.gmms.means.shape[1])
        some, own = speech[chosen], [np.arange(*pair) for pair in pairwise(rows)]
        for number in range(self.options.first_pass.passes if len(chosen) else 0):
            words = [known[index] for index in chosen] if known else self.transcribe(some, transforms, executor)
            for _ in range(1 if number else 2):  # a first estimate is worth aligning again with
                alignments = self.align(some, words, transforms, executor)
                transforms = estimate_speakers(self.acoustic, some, own, alignments, transforms, self.fmllr, executor)
        return transforms

    def align(
        self, speech: Speech, words: Sequence[IntArray], transforms: SpeakerTransforms | None, executor: Executor
    ) -> Alignments:
        return align_speakers(self.acoustic, self.lexicon, speech, words, transforms, executor)


def align_speakers(
    acoustic: Acoustic,
    lexicon: Lexicon,
    speech: Speech,
    words: Sequence[IntArray],
    transforms: SpeakerTransforms | None,
    executor: Executor,
) -> Alignments:
    """Forced alignment, with each speaker adapted or not as `transforms` allows."""

    def run(batch: slice) -> Alignments:
        return acoustic.align_speech(speech[batch], words[batch], lexicon, transforms)

    batches = [
        slice(first + part.start, first + part.stop)
        for first, stop in speech.speaker_runs()
        for part in runs(speech.lengths[first:stop], 4 * BATCH_FRAMES)
    ]
    return Alignments.join(list(executor.spread(run, batches, "aligning")))

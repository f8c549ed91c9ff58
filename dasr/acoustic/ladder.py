"""The ladder of GMM systems. Each rung starts from the alignments of the one below."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from dasr.acoustic.estimation import estimate, mean_and_variance, variance_floor
from dasr.acoustic.fmllr import FmllrOptions, adaptation_utterances, estimate_speakers
from dasr.acoustic.gmm import Gmms
from dasr.acoustic.interface import SpeakerTransforms
from dasr.acoustic.lda_mllt import estimate_lda, rotate
from dasr.acoustic.model import AcousticModel
from dasr.acoustic.train import Training, TrainOptions, realign, require_aligned, train
from dasr.acoustic.training_set import TrainingSet, loop_probabilities
from dasr.acoustic.tree import build_tree
from dasr.core.arrays import FloatArray, IntArray, sum_rows
from dasr.features.front_end import FrontEnd
from dasr.search.alignment import Alignments, align_equally
from dasr.search.hmm import ABSENT, Hmms, topology


class MonoOptions(TrainOptions):
    most_frames: int = Field(ge=1000)


class TriOptions(TrainOptions):
    leaves: int | None = Field(ge=1)
    least_gain: float = Field(gt=0)


class LdaOptions(TriOptions):
    dimension: int = Field(ge=2, le=120)
    mllt: list[int]


class SatOptions(TriOptions):
    fmllr: list[int]


def default_sizes(frames: int) -> tuple[int, int]:
    """Leaves and Gaussians for this much speech."""
    hours = frames / 360_000
    return round(1100 * hours**0.45), round(12_000 * hours**0.55)


def train_monophones(
    data: TrainingSet, front_end: FrontEnd, options: MonoOptions, checkpoint: Path | None = None
) -> Training:
    some = data.subset(_short_utterances(data.cepstra.lengths, options.most_frames))

    def begin() -> Training:
        alignments = require_aligned(align_equally(some.transcripts, some.cepstra.lengths, data.lexicon))
        return _seed(some, front_end, alignments, options)

    gaussians = options.gaussians or min(default_sizes(some.frames)[1] // 4, 1500)
    return realign(data, train(some, begin, options, gaussians, checkpoint))


def train_triphones(
    data: TrainingSet, below: Training, options: TriOptions, checkpoint: Path | None = None
) -> Training:
    def begin() -> Training:
        return _seed(data, below.model.front_end, below.alignments, options)

    return realign(data, train(data, begin, options, _gaussians(data, options), checkpoint))


def train_lda_mllt(data: TrainingSet, below: Training, options: LdaOptions, checkpoint: Path | None = None) -> Training:
    def begin() -> Training:
        return _seed(
            data, estimate_lda(data, below.model, below.alignments, options.dimension), below.alignments, options
        )

    def update(state: Training) -> Training:
        return (
            replace(state, model=rotate(data, state.model, state.alignments))
            if state.iteration in options.mllt
            else state
        )

    return realign(data, train(data, begin, options, _gaussians(data, options), checkpoint, update))


def train_sat(
    data: TrainingSet, below: Training, options: SatOptions, fmllr: FmllrOptions, checkpoint: Path | None = None
) -> Training:
    def begin() -> Training:
        return _seed(
            data, below.model.front_end, below.alignments, options, adapt_speakers(data, below, fmllr).transforms
        )

    def update(state: Training) -> Training:
        return adapt_speakers(data, state, fmllr) if state.iteration in options.fmllr else state

    state = realign(data, train(data, begin, options, _gaussians(data, options), checkpoint, update))
    moments, _ = data.component_moments(state.model, state.alignments, state.transforms, unadapted=True)
    unadapted = _twin(state.model.gmms, moments, options.variance_smoothing)
    return replace(state, model=replace(state.model, unadapted_gmms=unadapted))


def adapt_speakers(data: TrainingSet, state: Training, options: FmllrOptions) -> Training:
    samples = adaptation_utterances(data.cepstra, options)
    transforms = estimate_speakers(
        state.model, data.cepstra, samples, state.alignments, state.transforms, options, data.executor
    )
    return replace(state, transforms=transforms)


def _gaussians(data: TrainingSet, options: TriOptions) -> int:
    return options.gaussians or default_sizes(data.frames)[1]


def _seed(
    data: TrainingSet,
    front_end: FrontEnd,
    alignments: Alignments,
    options: TrainOptions,
    transforms: SpeakerTransforms | None = None,
) -> Training:
    """A tree for these alignments, with one Gaussian at each leaf."""
    phones = len(data.lexicon.phones)
    contexts, moments = data.context_moments(front_end, alignments, phones, transforms)
    hmms = Hmms.monophones(topology(data.lexicon.phones))
    if isinstance(options, TriOptions):
        leaves = options.leaves or default_sizes(data.frames)[0]
        hmms = build_tree(contexts, moments, hmms, leaves, options.least_gain)
    pdfs = hmms.pdfs(contexts)
    by_pdf = sum_rows(moments[pdfs != ABSENT], pdfs[pdfs != ABSENT], hmms.num_pdfs)
    gmms, _ = estimate(by_pdf, np.arange(hmms.num_pdfs + 1), options.variance_smoothing)
    hmms = replace(hmms, loop_probabilities=loop_probabilities(hmms, alignments))
    return Training(AcousticModel(front_end, hmms, gmms), alignments, transforms)


def _twin(gmms: Gmms, moments: FloatArray, smoothing: float) -> Gmms:
    """The same components, with the means and variances of `moments`, drawn toward their own where data is scarce."""
    counts = moments[:, :1]
    means, variances = mean_and_variance(moments)
    variances = (counts * variances + (smoothing + 1) * gmms.variances) / (counts + smoothing + 1)
    means = (counts * means + gmms.means) / (counts + 1)
    return replace(gmms, means=means, variances=np.maximum(variances, variance_floor(moments)))


def _short_utterances(lengths: IntArray, most_frames: int) -> IntArray:
    """Short utterances align best from a flat start, but the very shortest are all alike: sample the shorter half."""
    order = np.argsort(lengths, kind="stable")
    totals = np.cumsum(lengths[order])
    pool = order[: max(len(order) // 2, int(np.searchsorted(totals, most_frames, "right")), 1)]
    count = int(np.ceil(len(pool) * min(1, most_frames / max(totals[len(pool) - 1], 1))))
    return np.sort(pool[np.linspace(0, len(pool) - 1, count).astype(int)])

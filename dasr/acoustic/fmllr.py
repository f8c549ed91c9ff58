"""Feature-space MLLR: an affine map that brings one speaker's features to a model."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from dasr.acoustic.estimation import accumulate
from dasr.acoustic.interface import SpeakerTransforms
from dasr.acoustic.model import AcousticModel
from dasr.acoustic.transforms import solve_rows, weighted_scatter, with_ones
from dasr.core.arrays import FloatArray, IntArray, offsets_of
from dasr.core.device import CPU, Device
from dasr.core.executor import Executor
from dasr.core.options import Options
from dasr.features.cepstra import Cepstra
from dasr.features.front_end import apply_affine
from dasr.search.aligner import component_posteriors
from dasr.search.alignment import UNALIGNED, Alignments


class FmllrOptions(Options):
    least_frames: int = Field(ge=100)
    most_frames: int = Field(ge=1000)
    prior_frames: float = Field(ge=0)


def adaptation_utterances(cepstra: Cepstra, options: FmllrOptions) -> list[IntArray]:
    """For each speaker, an even sample of their utterances with about `most_frames` at most."""
    order = np.argsort(cepstra.speakers, kind="stable")
    chosen = []
    for own in np.split(order, offsets_of(np.bincount(cepstra.speakers, minlength=len(cepstra.totals)))[1:-1]):
        share = min(1, options.most_frames / max(cepstra.lengths[own].sum(), 1))
        chosen.append(own[np.linspace(0, len(own) - 1, int(np.ceil(share * len(own)))).astype(int)])
    return chosen


def estimate_speakers(
    model: AcousticModel,
    cepstra: Cepstra,
    samples: Sequence[IntArray],
    alignments: Alignments,
    previous: SpeakerTransforms | None,
    options: FmllrOptions,
    executor: Executor,
) -> SpeakerTransforms:
    """Each speaker's transform, from their utterances in `samples`."""

    def run(speaker: int) -> FloatArray | None:
        own, last = cepstra[samples[speaker]], previous.of_speaker(speaker) if previous else None
        features, aligned = model.front_end.apply(own), alignments[samples[speaker]]
        return estimate_fmllr(model, features, own.lengths, aligned, last, options, executor.device)

    _ = model.gmms.own_statistics  # made once, not by every thread
    return SpeakerTransforms.of(list(executor.spread(run, range(len(samples)))), model.gmms.means.shape[1])


def estimate_fmllr(
    model: AcousticModel,
    features: FloatArray,
    lengths: IntArray,
    alignments: Alignments,
    previous: FloatArray | None,
    options: FmllrOptions,
    device: Device = CPU,
) -> FloatArray | None:
    """From one speaker's unadapted features; None if they hold too little speech. `previous` is the last estimate."""
    pdfs = alignments.speech_pdfs(model.hmms, lengths)
    features, pdfs = features[pdfs != UNALIGNED], pdfs[pdfs != UNALIGNED]
    count, size = features.shape
    if count < options.least_frames:
        return None
    if previous is None:
        posteriors = component_posteriors(model.speaker_independent.gmms.mixtures, features, pdfs)
    else:
        posteriors = component_posteriors(model.gmms.mixtures, apply_affine(previous, features), pdfs)
    # A plane is [mean / variance, -1 / (2 * variance)]: average them over each frame's components.
    planes = model.gmms.mixtures.planes
    by_frame = accumulate(
        planes, posteriors._replace(frames=posteriors.components, components=posteriors.frames), count
    )
    half = planes.shape[1] // 2
    extended = with_ones(features)
    scatter = weighted_scatter(extended, -2 * by_frame[:, 1 + half : 1 + half + size], device)
    linear = (by_frame[:, 1 : 1 + size].T @ extended).astype(np.float64)

    # The prior is frames drawn from the model itself, for which the identity is best.
    prior_scatter, prior_linear = model.gmms.own_statistics
    weight = options.prior_frames
    start = np.eye(size, size + 1) if previous is None else previous
    return solve_rows(count + weight, scatter + weight * prior_scatter, linear + weight * prior_linear, start)

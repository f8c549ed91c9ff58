"""The loop of Viterbi training, which every GMM-HMM goes through."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import Field

from dasr.acoustic.estimation import estimate, grow
from dasr.acoustic.interface import SpeakerTransforms
from dasr.acoustic.model import AcousticModel
from dasr.acoustic.training_set import TrainingSet, loop_probabilities
from dasr.core.errors import UserError
from dasr.core.options import Options
from dasr.core.stored import Stored
from dasr.search.alignment import Alignments

log = logging.getLogger(__name__)

GROWING = 0.75  # the share of the iterations over which mixtures grow
CHECKPOINT_SECONDS = 2.0  # iterations quicker than this are not all saved


class TrainOptions(Options):
    gaussians: int | None = Field(ge=1)
    iterations: int = Field(ge=1)
    realign: list[int]
    variance_smoothing: float = Field(ge=0)
    frames_per_gaussian: float = Field(gt=0)


@dataclass(frozen=True, eq=False)
class Training(Stored):
    """All that one iteration hands to the next."""

    model: AcousticModel
    alignments: Alignments
    transforms: SpeakerTransforms | None = None
    iteration: int = 0


def train(
    data: TrainingSet,
    begin: Callable[[], Training],
    options: TrainOptions,
    gaussians: int,
    checkpoint: Path | None,
    update: Callable[[Training], Training] = lambda state: state,
) -> Training:
    """Resumes from `checkpoint` if that exists. `update` may change features and model before each estimate."""
    state = Training.load(checkpoint) if checkpoint and checkpoint.exists() else begin()
    sizes = np.linspace(state.model.hmms.num_pdfs, gaussians, int(GROWING * options.iterations) + 1)[1:]
    saved = time.monotonic()
    remaining = range(state.iteration, options.iterations)
    for iteration in data.executor.progress(remaining, len(remaining), "iterations"):
        if iteration in options.realign:
            state = realign(data, state)
        state = update(state)
        moments, log_likelihood = data.component_moments(state.model, state.alignments, state.transforms)
        gmms, occupancy = estimate(moments, state.model.gmms.offsets, options.variance_smoothing)
        if iteration < len(sizes):
            rng = np.random.default_rng(iteration)
            gmms = grow(gmms, occupancy, int(sizes[iteration]), options.frames_per_gaussian, rng)
        state = replace(state, model=replace(state.model, gmms=gmms), iteration=iteration + 1)
        log.info(
            "Iteration %d: log-likelihood %.3f a frame, %d Gaussians, %d utterances unaligned",
            *(iteration, log_likelihood / occupancy.sum(), len(gmms.weights), (state.alignments.counts == 0).sum()),
        )
        if checkpoint and time.monotonic() - saved > CHECKPOINT_SECONDS:
            state.save(checkpoint)
            saved = time.monotonic()
    return state


def realign(data: TrainingSet, state: Training) -> Training:
    alignments = require_aligned(data.align(state.model, state.transforms))
    hmms = replace(state.model.hmms, loop_probabilities=loop_probabilities(state.model.hmms, alignments))
    return replace(state, model=replace(state.model, hmms=hmms), alignments=alignments)


def require_aligned(alignments: Alignments) -> Alignments:
    failed = int((alignments.counts == 0).sum())
    if 2 * failed > len(alignments.counts):
        raise UserError(
            f"{failed} of {len(alignments.counts)} training utterances cannot be aligned with their transcripts. "
            "A phone needs 30 ms: check that the transcripts and segment times belong to this audio."
        )
    return alignments

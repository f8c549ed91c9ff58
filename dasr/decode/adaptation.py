"""Adapting a whole recogniser to a new corpus by MLLR, with its transcripts or without."""

import logging
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from dasr.acoustic.mllr import adapt_means
from dasr.acoustic.model import AcousticModel
from dasr.acoustic.train import Training, require_aligned
from dasr.acoustic.training_set import TrainingSet
from dasr.core.options import Options
from dasr.decode.recognizer import Recognizer
from dasr.features.speech import Speech

log = logging.getLogger(__name__)


class MllrOptions(Options):
    model: Path | None
    supervised: bool
    iterations: int = Field(ge=0)
    classes: int = Field(ge=1)
    least_frames: float = Field(ge=100)


def adapt_to_corpus(recognizer: Recognizer, data: TrainingSet, speech: Speech, options: MllrOptions) -> Training:
    """Each iteration moves the original means afresh, by what the last one heard. A SAT model has two sets of them."""
    assert isinstance(recognizer.acoustic, AcousticModel)
    model = original = recognizer.acoustic
    executor = data.executor
    for iteration in range(options.iterations):
        transforms = recognizer.adapt(speech, executor, data.transcripts if options.supervised else None)
        words = data.transcripts if options.supervised else recognizer.transcribe(speech, transforms, executor)
        alignments = require_aligned(recognizer.align(speech, words, transforms, executor))
        moments, log_likelihood = data.component_moments(model, alignments, transforms)
        gmms, classes = adapt_means(original.gmms, moments, options.classes, options.least_frames)
        log.info(
            "Iteration %d: log-likelihood %.3f a frame, %d classes",
            iteration,
            log_likelihood / moments[:, 0].sum(),
            classes,
        )
        twin = original.unadapted_gmms
        if twin:
            moments, _ = data.component_moments(model, alignments, transforms, unadapted=True)
            twin, _ = adapt_means(twin, moments, options.classes, options.least_frames)
        model = replace(original, gmms=gmms, unadapted_gmms=twin)
        recognizer = replace(recognizer, acoustic=model)
    transforms = recognizer.adapt(speech, executor, data.transcripts)
    return Training(model, recognizer.align(speech, data.transcripts, transforms, executor), transforms)

"""Projections learned from aligned speech: linear discriminant analysis, and the rotation (MLLT) that follows it."""

from dataclasses import replace

import numpy as np

from dasr.acoustic.blocks import Shard
from dasr.acoustic.estimation import accumulate_by
from dasr.acoustic.model import AcousticModel
from dasr.acoustic.training_set import TrainingSet, summed
from dasr.acoustic.transforms import RIDGE, solve_rows, weighted_scatter
from dasr.core.arrays import FloatArray
from dasr.features.front_end import FrontEnd
from dasr.search.aligner import component_posteriors
from dasr.search.alignment import UNALIGNED, Alignments

MLLT_FRAMES = 150_000  # sampled evenly from the speech


def estimate_lda(data: TrainingSet, model: AcousticModel, alignments: Alignments, size: int) -> FrontEnd:
    """The directions of the spliced frames that best tell the model's speech pdfs apart."""
    width = model.front_end.projection.shape[1]

    def run(shard: Shard) -> tuple[FloatArray, FloatArray]:
        pdfs = alignments[shard.rows].speech_pdfs(model.hmms, shard.cepstra.lengths)
        spliced = model.front_end.spliced(shard.cepstra)
        spliced[pdfs == UNALIGNED] = 0
        return accumulate_by(spliced, pdfs, model.hmms.num_pdfs)[:, : 1 + width], spliced.T @ spliced

    sums, scatter = summed(data.map_shards(run))
    seen = sums[sums[:, 0] > 0]
    count, total = seen[:, 0].sum(), seen[:, 1:].sum(axis=0)
    explained = (seen[:, 1:] / seen[:, :1]).T @ seen[:, 1:]
    within, between = (scatter - explained) / count, (explained - np.outer(total, total) / count) / count
    whiten = np.linalg.inv(np.linalg.cholesky(within + (100 * RIDGE * within.trace() / width + 1e-9) * np.eye(width)))
    directions = np.linalg.eigh(whiten @ between @ whiten.T).eigenvectors[:, ::-1][:, :size]
    return replace(model.front_end, projection=directions.T @ whiten)


def rotate(data: TrainingSet, model: AcousticModel, alignments: Alignments) -> AcousticModel:
    """One MLLT update: turns features and means so that diagonal covariances fit better."""
    gmms, stride, device = model.gmms, data.frames // MLLT_FRAMES + 1, data.executor.device
    mixtures, hmms = gmms.mixtures, model.hmms
    means, precisions = gmms.means.astype(np.float32), (1 / gmms.variances).astype(np.float32)

    def run(shard: Shard, features: FloatArray) -> tuple[FloatArray, FloatArray]:
        features = np.ascontiguousarray(features[::stride])
        pdfs = alignments[shard.rows].speech_pdfs(hmms, shard.cepstra.lengths)[::stride].copy()
        frames, components, weights, _ = component_posteriors(mixtures, features, pdfs)
        heavy = weights > 0.05
        frames, components, weights = frames[heavy], components[heavy], weights[heavy, None]
        return weights.sum(axis=0), weighted_scatter(
            features[frames] - means[components], weights * precisions[components], device
        )

    count, scatter = summed(data.map(run, model.front_end))
    size = len(scatter)
    if count[0] < 10 * size:
        return model
    rotation = solve_rows(count[0], scatter, np.zeros((size, size)), np.eye(size))
    front_end = replace(model.front_end, projection=rotation @ model.front_end.projection)
    return replace(model, front_end=front_end, gmms=replace(gmms, means=gmms.means @ rotation.T))

import itertools

import numpy as np
import pytest
from brute_force import generators
from hypothesis import given, settings
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from dasr.acoustic.estimation import accumulate, accumulate_by, estimate, grow
from dasr.acoustic.fmllr import FmllrOptions, estimate_fmllr
from dasr.acoustic.gmm import Gmms
from dasr.acoustic.mllr import adapt_means
from dasr.acoustic.model import AcousticModel
from dasr.acoustic.pronunciations import learn_probabilities
from dasr.acoustic.transforms import solve_rows, weighted_scatter
from dasr.acoustic.tree import build_tree
from dasr.acoustic.visits import Visits
from dasr.core.device import TorchDevice
from dasr.features.front_end import apply_affine
from dasr.features.mfcc import FeatureOptions, Mfcc
from dasr.lang.lexicon import Lexicon
from dasr.pipeline import hardware
from dasr.search.aligner import component_posteriors
from dasr.search.alignment import Alignments
from dasr.search.hmm import ALONE, LEFT, Hmms


def random_gmms(rng, sizes, width=5, spread=1):
    offsets = np.cumsum([0, *sizes])
    weights = np.concatenate([rng.dirichlet(np.full(size, 5)) for size in sizes])
    return Gmms(
        offsets, weights, spread * rng.normal(size=(offsets[-1], width)), rng.uniform(0.5, 2, (offsets[-1], width))
    )


def monophones(phones):
    return Hmms.monophones(np.ones((phones, 3), bool))


def joint(gmms, features):
    return np.log(gmms.weights) + norm.logpdf(features[:, None], gmms.means, np.sqrt(gmms.variances)).sum(axis=2)


@settings(max_examples=20)
@given(generators)
def test_scores_and_moments_follow_the_gaussian_density(rng):
    gmms = random_gmms(rng, rng.integers(1, 9, 6))
    features, pdfs = rng.normal(size=(400, 5)).astype(np.float32), rng.integers(-1, 6, 400).astype(np.int32)
    scores = joint(gmms, features)
    by_pdf = np.column_stack([logsumexp(scores[:, gmms.owners == pdf], axis=1) for pdf in range(6)])
    np.testing.assert_allclose(gmms.log_likelihoods(features), by_pdf, atol=2e-3)

    used = pdfs >= 0
    shares = softmax(np.where(gmms.owners == pdfs[used, None], scores[used], -np.inf), axis=1)
    expected = shares.T @ np.column_stack([np.ones(400), features, features**2])[used]
    posteriors = component_posteriors(gmms.mixtures, features, pdfs)
    np.testing.assert_allclose(accumulate(features, posteriors, len(gmms.weights)), expected, atol=0.1)
    assert posteriors.log_likelihood == pytest.approx(by_pdf[used, pdfs[used]].sum(), rel=1e-4)


@settings(max_examples=20)
@given(generators)
def test_moments_in_pdf_order_are_those_in_frame_order(rng):
    gmms, hmms, counts = random_gmms(rng, rng.integers(1, 9, 12)), monophones(4), np.array([0, 9, 0, 30, 4])
    contexts, durations = rng.integers(0, 4, (43, 4)), rng.integers(1, 5, (43, 3))
    alignments = Alignments(counts, np.zeros(5), contexts, np.zeros(43, int), durations)
    lengths = np.array([7, durations[:9].sum(), 11, durations[9:39].sum(), durations[39:].sum()])
    scored, summed = rng.normal(size=(2, lengths.sum(), 5)).astype(np.float32)
    moments, total = np.zeros((len(gmms.weights), 11)), 0
    for task in Visits.of(alignments, hmms, lengths).tasks(gmms.mixtures, 50):
        rows, part, score = task.moments(gmms.mixtures, scored, summed)
        moments[rows] += part
        total += score
    posteriors = component_posteriors(gmms.mixtures, scored, alignments.frame_pdfs(hmms, lengths))
    np.testing.assert_allclose(moments, accumulate(summed, posteriors, len(moments)), atol=1e-3)
    assert total == pytest.approx(posteriors.log_likelihood)


def test_growing_and_estimating_find_two_clusters_and_survive_an_unseen_pdf():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(3000, 2)) + np.repeat([[-4, 0], [4, 2]], [1000, 2000], axis=0)).astype(np.float32)
    pdfs = np.zeros(3000, np.int32)
    gmms = grow(*estimate(accumulate_by(features, pdfs, 2).astype(float), np.arange(3), 0), 3, 20, rng)
    for _ in range(60):
        moments = accumulate(features, component_posteriors(gmms.mixtures, features, pdfs), 3)
        gmms, _ = estimate(moments.astype(float), gmms.offsets, 0)
    order = np.argsort(gmms.means[:2, 0])
    np.testing.assert_allclose(gmms.means[order], [[-4, 0], [4, 2]], atol=0.1)
    np.testing.assert_allclose(gmms.weights[[*order, 2]], [1 / 3, 2 / 3, 1], atol=0.01)
    assert np.isfinite(gmms.log_likelihoods(features)).all()


def test_the_tree_splits_on_the_context_that_matters_and_no_other():
    contexts = np.array(list(itertools.product([0, 2, 3, 4], range(4), [0, 2, 3, 4], [0, 2, 3, 4])))
    means = (contexts[:, :1] + 5.0 * (contexts[:, [LEFT]] == 3))[:, None].repeat(3, axis=1)
    hmms = build_tree(
        contexts, 100 * np.concatenate([np.ones_like(means), means, means**2 + 1], axis=2), monophones(5), 999, 10
    )
    first = hmms.pdfs(contexts)[:, 0]
    speech = contexts[:, 0] > 0
    assert len(set(first[~speech])) == 1
    assert len(set(first[speech])) == len(set(zip(first[speech], means[speech, 0, 0], strict=True))) == 6


@settings(max_examples=10)
@given(generators)
def test_the_row_solver_reaches_what_a_general_optimiser_does(rng):
    vectors, weights = rng.normal(size=(300, 4)), rng.uniform(0.5, 2, (300, 3))
    scatter, linear = weighted_scatter(vectors, weights), 300 * np.eye(3, 4) + 30 * rng.normal(size=(3, 4))
    np.testing.assert_allclose(scatter, np.einsum("ti,tj,tk->ijk", weights, vectors, vectors), atol=1e-2)

    def loss(flat):
        w = flat.reshape(3, 4)
        return np.einsum("ij,ijk,ik", w, scatter, w) / 2 - (w * linear).sum() - 300 * np.linalg.slogdet(w[:, :3])[1]

    found = solve_rows(300, scatter, linear, np.eye(3, 4))
    assert loss(found.ravel()) == pytest.approx(minimize(loss, np.eye(3, 4).ravel()).fun, abs=0.01)


def test_fmllr_undoes_a_distortion_but_not_from_too_little_speech():
    rng = np.random.default_rng(0)
    gmms, phones = random_gmms(rng, [1] * 18, spread=3), np.tile(np.arange(2, 6), 100)
    contexts = np.column_stack([phones, np.full((400, 3), [ALONE, 0, 0])])
    alignments = Alignments(np.array([400]), np.zeros(1), contexts, np.zeros(400, int), np.full((400, 3), 5))
    model, lengths = AcousticModel(None, monophones(6), gmms), np.array([6000])
    pdfs = alignments.frame_pdfs(model.hmms, lengths)
    clean = rng.normal(gmms.means[pdfs], np.sqrt(gmms.variances[pdfs])).astype(np.float32)
    heard = apply_affine(np.eye(5, 6) + 0.2 * rng.normal(size=(5, 6)), clean)
    options = FmllrOptions(least_frames=500, most_frames=9000, prior_frames=10)
    transform = estimate_fmllr(model, heard, lengths, alignments, None, options)
    assert np.abs(apply_affine(transform, heard) - clean).mean() < 0.05 < 1 < np.abs(heard - clean).mean()
    assert (
        estimate_fmllr(model, heard, lengths, alignments, None, options.model_copy(update={"least_frames": 6001}))
        is None
    )


def test_mllr_moves_each_class_of_means_its_own_way_unseen_ones_included():
    rng = np.random.default_rng(0)
    gmms = random_gmms(rng, [1] * 80)
    gmms.means[:40] += 20
    moved = gmms.means + np.repeat([[1.0], [-2.0]], 40, axis=0)
    counts = np.where(np.arange(80) % 4, 500.0, 0)[:, None]
    moments = counts * np.column_stack([np.ones(80), moved, moved**2 + 1])
    adapted, classes = adapt_means(gmms, moments, 2, 1000)
    assert classes == 2
    np.testing.assert_allclose(adapted.means, moved, atol=0.05)
    assert adapt_means(gmms, moments, 8, 20_000)[1] == 1
    assert adapt_means(gmms, moments, 8, 40_000) == (gmms, 0)


def test_pronunciation_and_silence_probabilities_follow_the_counts():
    lexicon = Lexicon.build({"a": [("A",), ("B",)], "b": [("B",)]}, ["SIL", "SPN", "A", "B"])
    entries = np.tile([0, 0, 0, 2, -1, 1, -1], 100)
    contexts = np.full((700, 4), ALONE)
    learned = learn_probabilities(
        lexicon, Alignments(np.full(100, 7), np.zeros(100), contexts, entries, np.ones((700, 3)))
    )
    assert learned.probabilities == pytest.approx([1, 1 / 3, 1], abs=0.01)
    assert learned.silence_after == pytest.approx([0.02, 0.25, 0.97], abs=0.01)  # silence at the end does not count


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_torch_gives_numpys_features_scores_and_statistics(name):
    if name == "cuda" and (absence := hardware.gpu_absence()):
        pytest.skip(absence)
    rng, device = np.random.default_rng(0), TorchDevice(name)
    options = FeatureOptions(sample_rate=16000, cepstra=13, mel_bins=23, dither=1, mean_prior_frames=0)
    samples, features = rng.normal(size=48_000).astype(np.float32) / 9, rng.normal(size=(9000, 5)).astype(np.float32)
    gmms = random_gmms(rng, rng.integers(1, 9, 50))
    np.testing.assert_allclose(Mfcc(options, device)(samples), Mfcc(options)(samples), atol=2e-3)
    np.testing.assert_allclose(gmms.log_likelihoods(features, device), gmms.log_likelihoods(features), atol=2e-3)
    np.testing.assert_allclose(
        weighted_scatter(features, features**2, device), weighted_scatter(features, features**2), atol=0.2
    )
    assert hardware.trial_seconds(device, 1) > 0


@pytest.mark.parametrize(("gpu_seconds", "chosen"), [(0.5, "GPU"), (0.95, "CPU"), (3, "CPU")])
def test_auto_takes_a_gpu_only_if_it_wins_the_trial(monkeypatch, gpu_seconds, chosen):
    monkeypatch.setattr(hardware, "gpu_absence", lambda: None)
    monkeypatch.setattr(hardware, "trial_seconds", lambda device, _: gpu_seconds if device.name == "cuda" else 1)
    device, reason = hardware.choose_device("auto", 2)
    assert reason.startswith(f"Using the {chosen}")
    assert (device.name == "cuda") == (chosen == "GPU")

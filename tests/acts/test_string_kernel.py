from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from brute_force import generators, random_lattice, readings
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from dasr.acts import tiled_kernel
from dasr.acts.lanes import LANES
from dasr.acts.lattice_kernel import expected_sums
from dasr.acts.sentences import ngrams
from dasr.acts.soft_match import soft_match
from dasr.acts.string_kernel import LENGTH_SPREAD, SHARED_DEPTH, StringKernel
from dasr.core.device import TorchDevice, gpu_absence
from dasr.lattice.lattice import Weights
from dasr.lattice.token_graph import NO_TOKEN, TokenGraph

MATCH = np.array([[1.0, 0.4, 0.0], [0.4, 1.0, 0.1], [0.0, 0.1, 1.0]])
UNKNOWN = len(MATCH)
STRINGS = st.lists(st.lists(st.integers(0, UNKNOWN), max_size=7).map(tuple), min_size=1, max_size=5)


def features(string, length, decay):
    """The weight of every subsequence, by listing all choices of positions."""
    weights = np.zeros((len(MATCH),) * length)
    for places in combinations(range(len(string)), length):
        chosen = tuple(string[place] for place in places)
        if UNKNOWN not in chosen:
            weights[chosen] += decay ** (places[-1] - places[0] + 1 - length)
    return weights.ravel()


def enumerated(strings, length, decay):
    vectors = np.array([features(string, length, decay) for string in strings])
    matches = np.ones((1, 1))
    for _ in range(length):
        matches = np.kron(matches, MATCH)
    return vectors @ matches @ vectors.T


def enumerated_gram(strings, max_length, decay):
    total = 0
    for length in range(1, max_length + 1):
        sums = enumerated(strings, length, decay)
        norms = np.sqrt(np.outer(sums.diagonal(), sums.diagonal()))
        total += np.divide(sums, norms, out=np.zeros_like(sums), where=norms > 0)
    return total


def gram(kernel, strings, n_jobs=1):
    packed = kernel.prepare(strings)
    return kernel.gram(packed, n_jobs)[np.ix_(packed.numbers, packed.numbers)]


def random_strings(count, longest, seed):
    rng = np.random.default_rng(seed)
    return [tuple(rng.integers(0, 3, rng.integers(longest + 1)).tolist()) for _ in range(count)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(STRINGS, st.integers(1, 4), st.sampled_from([0.0, 0.3, 0.7, 1.0]))
def test_unnormalised_sums_equal_enumeration(strings, max_length, decay):
    kernel = StringKernel(MATCH, decay, max_length)
    packed = kernel.prepare(strings)
    sums = kernel.sums(packed, packed.numbers, packed, packed.blocks[0])[:, :, packed.numbers]
    for length in range(1, max_length + 1):
        np.testing.assert_allclose(sums[:, length - 1], enumerated(strings, length, decay), rtol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(STRINGS, STRINGS, st.integers(1, 4))
def test_cross_values_equal_enumeration(rows, columns, max_length):
    kernel = StringKernel(MATCH, 0.7, max_length)
    left, right = kernel.prepare(rows), kernel.prepare(columns)
    values = kernel.cross(left, right)[np.ix_(left.numbers, right.numbers)]
    expected = enumerated_gram(rows + columns, max_length, 0.7)[: len(rows), len(rows) :]
    np.testing.assert_allclose(values, expected, rtol=1e-5)


def test_gram_over_many_blocks_equals_enumeration_for_any_number_of_jobs():
    strings = random_strings(5 * LANES, 9, seed=0)
    kernel = StringKernel(MATCH, 0.7, 4)
    values = gram(kernel, strings)
    np.testing.assert_allclose(values, enumerated_gram(strings, 4, 0.7), rtol=1e-5)
    np.testing.assert_array_equal(values, values.T)
    np.testing.assert_array_equal(values, gram(kernel, strings, n_jobs=3))


def test_prefixes_around_the_shared_depth():
    stem = tuple(np.random.default_rng(1).integers(0, 3, SHARED_DEPTH + 6).tolist())
    strings = [stem[:size] + tail for size in range(SHARED_DEPTH - 2, len(stem)) for tail in [(), (0, 1), (2,)]]
    values = gram(StringKernel(MATCH, 0.7, 2), strings)
    np.testing.assert_allclose(values, enumerated_gram(strings, 2, 0.7), rtol=1e-5)


def test_a_string_scores_nothing_at_lengths_it_lacks():
    values = gram(StringKernel(MATCH, 0.7, 4), [(), (0,), (0, 1), (0, 1, 2, 0, 1)])
    np.testing.assert_allclose(values.diagonal(), [0, 1, 2, 4], rtol=1e-6)


def test_repeated_strings_are_computed_once():
    assert len(StringKernel(MATCH, 0.7, 4).prepare([(0, 1), (2,), (0, 1)])) == 2


def test_length_factor_follows_its_formula_and_keeps_the_kernel_valid():
    strings = random_strings(40, 9, seed=2)
    logs = np.log1p([len(string) for string in strings])
    factor = 0.4 + 0.6 * np.exp(-0.5 * (np.subtract.outer(logs, logs) / LENGTH_SPREAD) ** 2)
    values = gram(StringKernel(MATCH, 0.7, 3, length_weight=0.6), strings)
    np.testing.assert_allclose(values, factor * enumerated_gram(strings, 3, 0.7), rtol=1e-4)
    assert np.linalg.eigvalsh(values).min() > -1e-4


@settings(derandomize=True, deadline=None, max_examples=40)
@given(STRINGS, STRINGS, st.floats(0, 1))
def test_soft_match_is_positive_semidefinite_with_a_unit_diagonal(spoken, heard, softness):
    match = soft_match(zip(spoken, heard, strict=False), 5, softness)
    np.testing.assert_array_equal(match.diagonal(), 1)
    np.testing.assert_allclose(match, match.T)
    assert np.linalg.eigvalsh(match).min() > -1e-9
    assert match.min() >= 0


def test_only_confused_phones_match():
    pairs = [((0, 1, 2), (1, 1, 2)), ((0, 1, 2), (0, 1))] * 10
    match = soft_match(pairs, 3, 1.0)
    assert 0 < match[0, 1] < 1
    assert match[0, 2] == match[1, 2] == 0
    assert soft_match(pairs, 3, 0.5)[0, 1] == pytest.approx(match[0, 1] / 2)


@settings(max_examples=60)
@given(generators, st.integers(1, 4))
def test_a_lattices_kernel_and_ngrams_are_the_expectations_over_its_paths(rng, lengths):
    lattice, weights = random_lattice(rng), Weights(0.05)
    lattice = replace(lattice, graph=lattice.graph / 10)  # so that no path is pruned
    graph, found = TokenGraph.of(lattice, weights, "-abc"), readings(lattice, weights)
    chances = softmax([score for _, score, _ in found])
    kernel = StringKernel(soft_match([((1, 2, 3, 1), (2, 2, 1, 3))], 4, 1), 0.7, lengths)
    columns = kernel.prepare([tuple(rng.integers(0, 4, rng.integers(0, 9)).tolist()) for _ in range(LANES + 5)])
    rows = kernel.prepare([tokens for tokens, *_ in found])
    symbols = np.array([*map("-abc".index, graph.tokens), NO_TOKEN])[graph.label]
    np.testing.assert_allclose(
        expected_sums(kernel, graph.source, graph.target, symbols, graph.probability, columns),
        np.einsum("p,plc->lc", chances, kernel.sums(rows, rows.numbers, columns, slice(None))),
        rtol=1e-4,
        atol=1e-6,
    )
    counts = Counter()
    for (tokens, *_), chance in zip(found, chances, strict=True):
        for gram in ngrams(("<s>", *("-abc"[token] for token in tokens), "</s>"), lengths):
            counts[gram] += chance
    assert graph.expected_ngrams(lengths) == pytest.approx(counts, rel=1e-4)


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_matrix_products_give_the_recursions_gram_matrix(name, monkeypatch):
    if name == "cuda" and (absence := gpu_absence()):
        pytest.skip(absence)
    monkeypatch.setattr(tiled_kernel, "TILE_SYMBOLS", 400)
    rng = np.random.default_rng(0)
    kernel = StringKernel(soft_match([((1, 2, 3, 1), (2, 2, 1, 3))], 4, 1), 0.7, 4, 0.5)
    strings = kernel.prepare([tuple(rng.integers(0, 5, rng.integers(0, 40)).tolist()) for _ in range(150)])
    np.testing.assert_allclose(kernel.gram(strings, 1, TorchDevice(name)), kernel.gram(strings), atol=1e-4)

import kaldialign
import numpy as np
import pytest
from brute_force import generators, random_lattice, readings
from hypothesis import given, settings

from dasr.lattice import confusion
from dasr.lattice.confidence import USUAL, Calibration, normalised_cross_entropy
from dasr.lattice.confusion import confusion_network
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.paths import best_path

WEIGHTS = Weights(0.5, 0.25)


def sausage(posteriors):
    """A lattice whose bins are independent. Column 0 is "no token", and each bin has labels of its own."""
    bins, columns = np.indices(posteriors.shape).reshape(2, -1)
    labels, count = (columns + bins * posteriors.shape[1]) * (columns > 0), posteriors.size
    scores = np.zeros(count), np.log(posteriors).ravel()
    return Lattice(np.arange(len(posteriors) + 1), bins, bins + 1, labels, *scores, np.ones(count))


def risk(tokens, found):
    weights = np.exp([score for _, score, _ in found])
    edits = [kaldialign.edit_distance(tokens, other)["total"] if tokens else len(other) for other, *_ in found]
    return weights @ edits / weights.sum()


@given(generators)
def test_a_network_of_independent_bins_comes_back_as_it_was(rng):
    posteriors = rng.dirichlet(np.ones(3), 6)
    network = confusion_network(sausage(np.column_stack([np.full(6, 1e-12), posteriors])), Weights(1))
    assert network.hypothesis[1::2].tolist() == (posteriors.argmax(axis=1) + 1 + 4 * np.arange(6)).tolist()
    found = network.posterior[np.argsort(network.label)]
    assert found[found > 1e-9] == pytest.approx(posteriors.ravel(), abs=1e-6)


def test_the_least_risk_need_not_be_any_path():
    """The paths 1 2, 3 4 and 3 5, with 1 2 the likeliest."""
    scores = np.zeros(5), np.log([0.4, 0.6, 1, 0.5, 0.5])
    lattice = Lattice([0, 0, 0, 0], [0, 0, 1, 2, 2], [1, 2, 3, 3, 3], [1, 3, 2, 4, 5], *scores, [])
    assert confusion_network(lattice, Weights(1), mbr=False).hypothesis.tolist() == [0, 1, 0, 2, 0]
    assert confusion_network(lattice, Weights(1)).hypothesis.tolist() == [0, 3, 0, 2, 0]


def test_decoding_lowers_the_expected_edit_distance_on_average():
    gains = []
    for seed in range(300):
        lattice = random_lattice(np.random.default_rng(seed))
        found, safest = readings(lattice, WEIGHTS), confusion_network(lattice, WEIGHTS).hypothesis[1::2].tolist()
        gains.append(risk(found[0][0], found) - risk(safest, found))
    assert np.mean(gains) > 0.01
    assert np.mean(np.array(gains) < -1e-9) < 0.05  # the recursion lowers a bound, not the risk itself


@given(generators)
def test_bins_are_distributions_and_the_best_path_keeps_its_arcs(rng):
    lattice = random_lattice(rng)
    network, path = confusion_network(lattice, WEIGHTS, mbr=False), best_path(lattice, WEIGHTS)
    assert np.bincount(network.bin, network.posterior).max(initial=0) < 1 + 1e-9
    assert network.arc[network.chosen].tolist() == path[lattice.label[path] > 0].tolist()


@settings(max_examples=20)
@given(generators)
def test_a_long_lattice_is_aligned_in_pieces_to_the_same_result(rng):
    lattice = sausage(rng.dirichlet([0.01, 1, 1, 1], 40).clip(1e-9))
    whole = confusion_network(lattice, Weights(1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(confusion, "USUAL_CELLS", 500)
        pieces = confusion_network(lattice, Weights(1))
    assert len(pieces.hypothesis) > len(whole.hypothesis)
    assert pieces.label[pieces.chosen].tolist() == whole.label[whole.chosen].tolist()


def test_calibration_recovers_the_model_that_made_its_data():
    rng, truth = np.random.default_rng(0), np.array([1, 0.6, -0.2, 0.4, 0])
    features = np.column_stack([np.ones(20_000), rng.normal(size=(20_000, 4))])
    right = rng.random(20_000) < 1 / (1 + np.exp(-features @ truth))
    fitted = Calibration.fit(features, right)
    assert fitted.coefficients == pytest.approx(truth, abs=0.06)
    assert normalised_cross_entropy(fitted.confidences(features), right) > 0.05
    assert normalised_cross_entropy(np.full(20_000, right.mean()), right) == 0
    assert Calibration.fit(features[:0], right[:0]).coefficients == USUAL

import kaldialign
import numpy as np
import pytest
from brute_force import best_by_tokens, generators, paths, random_lattice, readings
from hypothesis import given, settings
from hypothesis import strategies as st

from dasr.lattice.bundle import Bundle
from dasr.lattice.determinize import determinize
from dasr.lattice.lattice import Lattice, Weights
from dasr.lattice.minimize import minimize
from dasr.lattice.oracle import oracle
from dasr.lattice.paths import best_path, distinct_paths, token_posteriors
from dasr.lattice.prune import prune, prune_bundle
from dasr.lattice.shards import load_lattices, save_lattices

WEIGHTS = Weights(0.5, 0.25)


@settings(max_examples=400)
@given(generators, st.sampled_from([0.7, 2.1, 4.1, np.inf]), st.booleans())
def test_determinisation_keeps_the_best_path_of_each_sequence_in_the_beam_once(rng, beam, tied):
    lattice = random_lattice(rng, labels=2, tied=tied)
    before, after = readings(lattice, WEIGHTS), readings(determinize(lattice, WEIGHTS, beam), WEIGHTS)
    found = best_by_tokens(after)
    assert len(found) == len(after)
    assert {(tokens, round(score, 6), ids) for tokens, score, ids in after} <= {
        (t, round(s, 6), i) for t, s, i in before
    }
    for tokens, score in best_by_tokens(before).items():
        if score > before[0][1] - beam + 0.01:
            assert found[tokens] == pytest.approx(score, abs=0.01)


@settings(max_examples=200)
@given(generators, st.booleans())
def test_minimising_keeps_every_path_and_leaves_no_two_states_with_one_future(rng, tied):
    lattice = determinize(random_lattice(rng, labels=2, tied=tied), WEIGHTS)
    small = minimize(lattice)
    assert sorted(readings(small, WEIGHTS)) == sorted(readings(lattice, WEIGHTS))
    assert (small.source < small.target).all()

    def future(state):
        arcs = np.flatnonzero(small.source == state)
        return tuple(
            sorted(
                (small.target[a], small.label[a], small.acoustic[a], small.graph[a], *small.ids_of(a[None]))
                for a in arcs
            )
        )

    assert len({future(state) for state in range(small.num_states)}) == small.num_states


@given(generators, st.booleans())
def test_a_capped_determinisation_still_has_the_best_path(rng, tied):
    lattice = random_lattice(rng, tied=tied)
    after = readings(determinize(lattice, WEIGHTS, most_tokens=1), WEIGHTS)
    assert after[0][1] == pytest.approx(readings(lattice, WEIGHTS)[0][1])


@settings(max_examples=400)
@given(generators, st.integers(1, 40), st.booleans())
def test_nbest_lists_are_the_best_distinct_sequences_in_order(rng, count, tied):
    lattice = random_lattice(rng, tied=tied)
    truth = best_by_tokens(readings(lattice, WEIGHTS))
    unambiguous, found = distinct_paths(lattice, WEIGHTS, count)
    sequences = [tuple(unambiguous.tokens(path).tolist()) for path in found]
    scores = [unambiguous.scores(WEIGHTS)[path].sum() for path in found]
    assert len(set(sequences)) == len(sequences)
    assert scores == pytest.approx(sorted(truth.values(), reverse=True)[:count], abs=0.01)
    assert scores == pytest.approx([truth[tokens] for tokens in sequences], abs=0.01)
    assert best_path(unambiguous, WEIGHTS).tolist() == found[0].tolist()


@given(generators, st.floats(0.1, 4))
def test_pruning_keeps_exactly_the_arcs_of_paths_in_the_beam(rng, beam):
    lattice = random_lattice(rng)
    totals = {path: lattice.scores(WEIGHTS)[list(path)].sum() for path in paths(lattice)}
    wanted = sorted({arc for path, total in totals.items() if total >= max(totals.values()) - beam for arc in path})
    assert prune(lattice, WEIGHTS, beam).acoustic.tolist() == lattice.acoustic[wanted].tolist()


@given(generators, st.floats(0, 4))
def test_a_bundle_is_pruned_as_its_lattices_are(rng, beam):
    lattices = {"a": random_lattice(rng), "b": Lattice.empty(), "c": random_lattice(rng), "d": Lattice.empty()}
    found = {key: readings(x, WEIGHTS) for key, x in prune_bundle(Bundle.of(lattices.items()), WEIGHTS, beam)}
    assert found == {key: readings(prune(x, WEIGHTS, beam), WEIGHTS) for key, x in lattices.items()}


@given(generators, st.integers(1, 12))
def test_pruning_meets_its_cap_but_keeps_the_best_path(rng, cap):
    lattice = random_lattice(rng)
    pruned = prune(lattice, WEIGHTS, np.inf, cap)
    assert pruned.num_arcs <= max(cap, len(best_path(lattice, WEIGHTS)))
    assert readings(pruned, WEIGHTS)[0] == readings(lattice, WEIGHTS)[0]


@given(generators)
def test_a_tokens_posterior_is_the_probability_of_the_token_at_the_arcs_middle(rng):
    lattice = random_lattice(rng)
    every = list(paths(lattice))
    weights = np.exp([lattice.scores(WEIGHTS)[list(path)].sum() for path in every])
    spoken = np.array([np.repeat(lattice.label[list(path)], lattice.durations[list(path)]) for path in every])
    middles = (lattice.times[lattice.source] + lattice.times[lattice.target]) // 2
    assert token_posteriors(lattice, WEIGHTS) == pytest.approx(
        weights @ (spoken[:, middles] == lattice.label) / weights.sum()
    )


@given(generators, st.lists(st.integers(1, 4), min_size=1, max_size=6))
def test_oracle_error_is_the_least_over_all_paths(rng, reference):
    lattice = random_lattice(rng)
    distances = [kaldialign.edit_distance(reference, tokens)["total"] for tokens, *_ in readings(lattice, WEIGHTS)]
    errors, path = oracle(lattice, lattice.label, np.array(reference))
    assert tuple(path) in set(paths(lattice))
    assert errors == min(distances) == kaldialign.edit_distance(reference, lattice.tokens(path).tolist())["total"]


def test_lattices_survive_storage(tmp_path):
    lattices = [random_lattice(np.random.default_rng(0)), Lattice.empty(complete=False), Lattice.empty()]
    save_lattices(tmp_path / "shard.npz", [7, 3, 5], lattices)
    loaded = load_lattices(tmp_path / "shard.npz")
    assert list(loaded) == [7, 3, 5]
    for old, new in zip(lattices, loaded.values(), strict=True):
        assert (readings(old, WEIGHTS), old.complete) == (readings(new, WEIGHTS), new.complete)

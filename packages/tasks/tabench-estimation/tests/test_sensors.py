import numpy as np
import pytest
from scipy import sparse
from tabench import TaskContext, affine_scenario, load_level, load_scenario, load_task
from tabench_estimation import identifiability
from tabench_estimation.sensors import determined


def conditions(matrix):
    found = identifiability(sparse.csr_array(np.array(matrix, float)))
    return [found[key] for key in ("unseen", "confounded", "column_condition", "rank_condition")]


def test_the_column_and_rank_conditions():
    assert conditions([[1, 1, 0], [0, 1, 1]]) == [0, 0, True, False]
    assert conditions([[1, 1, 0], [0, 1, 1], [0, 1, 0]]) == [0, 0, True, True]
    assert conditions([[1, 1, 0, 0], [0.5, 0.5, 1, 0]]) == [1, 2, False, False]
    assert conditions([[1, 1], [0, 1e-7]]) == [0, 0, True, False]


def test_covariance_separates_demands_with_the_same_mean_counts():
    task = load_task("estimation[perturbation=0,periods=1000]")
    for through, (first, last) in ((2, (1, 3)), (1, (2, 4))):
        trips = {(1, 2): first, (1, 3): through, (2, 3): last}
        line = affine_scenario([(1, 2, 1, 0), (2, 3, 1, 0)], trips)
        counts = task.draw_truth(line, TaskContext()).counts

        assert counts.mean(axis=0) == pytest.approx([3, 5], abs=0.2)
        assert np.cov(counts.T)[0, 1] == pytest.approx(through, abs=0.35)


@pytest.mark.parametrize("seed", range(20))
def test_a_link_is_determined_exactly_if_linear_algebra_says_so(seed):
    rng = np.random.default_rng(seed)
    links = [(int(a), int(b), 1, 0) for a, b in rng.integers(1, 12, (18, 2)) if a != b]
    network = affine_scenario(links, {(1, 2): 1}).network
    observed, unit = np.flatnonzero(rng.random(len(links)) < 0.25), np.eye(len(links))
    others = np.setdiff1d(range(network.n_nodes), network.zone_nodes)[:, None]
    known = np.vstack([1.0 * (network.head == others) - (network.tail == others), unit[observed]])

    rank = np.linalg.matrix_rank
    expected = [rank(np.vstack([known, row])) == rank(known) for row in unit]
    assert determined(network, observed).tolist() == expected


def provenance(scenario, counts):
    context = TaskContext((load_level("stale-prior"), load_level(counts)))
    return load_task("estimation").prepare(scenario, context).scorer.provenance()


def test_links_in_series_with_a_sensor_are_held_out_only_with_a_flag():
    roads = load_scenario("tworoute")

    assert provenance(roads, "link-counts[links=[1]]")["heldout"] == {
        "sensors": 2,
        "determined": False,
    }
    assert provenance(roads, "link-counts[links=[1,3]]")["heldout"]["determined"]


def test_placements_that_break_identifiability_are_flagged():
    links = [(1, 2, 1, 0), (2, 3, 1, 0), (3, 4, 1, 0), (5, 6, 1, 0), (6, 5, 1, 0)]
    scenario = affine_scenario(links, {(1, 3): 5, (1, 4): 5, (5, 6): 5})

    sound, blind, confounded = (
        provenance(scenario, f"link-counts[{factors}]")["identifiability"]["link_counts"]
        for factors in (
            "links=[1,3,4]",
            "placement=blind,coverage=1",
            "placement=confounded,coverage=1",
        )
    )

    assert (sound["rank_condition"], sound["violates_on_purpose"]) == (True, None)
    assert (blind["unseen"], blind["violates_on_purpose"]) == (2, "nonzero columns")
    assert (confounded["confounded"], confounded["violates_on_purpose"]) == (2, "distinct columns")

"""Check values worked out by algebra on Braess's network and on two routes."""

import numpy as np
import pytest
from tabench import Budget, InputError, affine_scenario, load_model, run_experiment


@pytest.fixture
def solve(tmp_path):
    def run(scenario, model, task="ue", **limits):
        [run] = run_experiment(scenario, model, Budget(**limits), tasks=task, out=tmp_path).runs
        table = np.genfromtxt(f"{run['folder']}/link_flows.csv", delimiter=",", names=True)
        return run, table["flow"]

    return run


def test_all_or_nothing_on_braess(solve):
    run, flows = solve("braess", "aon", iterations=50)
    assert flows == pytest.approx([6, 0, 6, 0, 6])
    found = [run["metrics"][name] for name in ("tstt", "relative_gap", "aec")]
    assert found == pytest.approx([816, 1 - 660 / 816, 26])
    assert (run["iterations"], run["sp_calls"]) == (1, 1)
    assert not run["unenforced"]


def test_incremental_in_quarters(solve):
    run, flows = solve("tworoute", "incremental", iterations=50)
    assert flows == pytest.approx([2, 2, 2, 2])
    assert run["metrics"]["relative_gap"] == pytest.approx(3 / 19)
    assert run["sp_calls"] == 4


def test_incremental_has_no_solution_before_its_last_step():
    [run] = run_experiment("tworoute", "incremental", Budget(sp_calls=3)).runs
    assert (run["status"], run["metrics"]["relative_gap"]) == ("failed", None)


@pytest.mark.parametrize(("k", "first"), list(enumerate([0, 2, 8 / 3, 2, 2.4], start=1)))
def test_the_first_averages(solve, k, first):
    run, flows = solve("tworoute", "msa", iterations=k)
    assert flows == pytest.approx([first, first, 4 - first, 4 - first])
    assert run["iterations"] == run["sp_calls"] == k


def test_decay_sets_the_step(solve):
    assert solve("tworoute", "msa[decay=0.8]", iterations=2)[1][0] == pytest.approx(4 * 2**-0.8)


@pytest.mark.parametrize(("task", "first"), [("ue", 50 / 3), ("so", 40 / 3)])
def test_msa_equalises_two_parallel_roads(solve, task, first):
    # 10 + x = 20 + (30 - x) / 2, and at marginal costs 10 + 2x = 20 + (30 - x).
    roads = affine_scenario([(1, 2, 10, 1), (1, 2, 20, 0.5)], {(1, 2): 30})
    # The last step moves at most 30 / 3000 vehicles.
    flows = solve(roads, "msa", task, iterations=3000)[1]
    assert flows == pytest.approx([first, 30 - first], abs=0.01)


def test_the_reported_gap_is_the_certified_one():
    table = run_experiment("braess", "msa", Budget(iterations=40)).table.to_pydict()
    assert table["self_gap"][:-1] == pytest.approx(table["relative_gap"][:-1], abs=1e-12)


@pytest.mark.parametrize("spec", ["msa[decay=0.5]", "msa[decay=1.1]", "incremental[steps=0]"])
def test_factors_have_bounds(spec):
    with pytest.raises(InputError, match="cannot take"):
        load_model(spec)

from pathlib import Path

import numpy as np
import pytest
from tabench import (
    Capabilities,
    Demand,
    InputError,
    TaskContext,
    TrafficAssignmentModel,
    load_scenario,
    load_task,
    run_experiment,
)
from tabench_estimation.files import read_counts
from tabench_gmns import read_demand, write_demand

COUNTS = "period,link_id,count\nMon,1,4\nMon,3,2\nTue,3,3\nTue,1,5\n"


class SumOfCounts(TrafficAssignmentModel):
    capabilities = Capabilities(
        paradigm="estimation", inputs=("link_counts",), outputs=("od_estimate",)
    )

    def solve(self, scenario, budget, rng, trace):
        trace.record([scenario.counts.mean.sum()])
        return trace.result()


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("counts.csv").write_text(COUNTS)


@pytest.mark.parametrize("kind", ["csv", "omx"])
def test_the_matrix_comes_back_and_the_files_name_the_run(kind):
    write_demand(f"prior.{kind}", Demand.from_matrix(np.array([1, 2]), [[9, 3], [0, 0]]))
    task = f"estimation[counts=counts.csv,prior=prior.{kind},heldout=0]"

    def run():
        [only] = run_experiment("tworoute", SumOfCounts(), tasks=task, out="out").runs
        return only, read_demand(f"{only['folder']}/od_estimate.{kind}").matrix().tolist()

    first, matrix = run()
    Path("counts.csv").write_text(COUNTS.replace("Tue,1,5", "Tue,1,7"))
    second, changed = run()

    assert (matrix, changed) == ([[9, 7], [0, 0]], [[9, 8], [0, 0]])
    assert first["folder"] != second["folder"]
    assert first["metrics"]["observed_rmse"] == pytest.approx(0.5)
    assert first["metrics"]["od_rmse"] is first["metrics"]["heldout_rmse"] is None


def test_some_of_a_users_sensors_are_held_out():
    task = load_task("estimation[counts=counts.csv]")
    instance = task.prepare(load_scenario("tworoute"), TaskContext())

    metrics = instance.scorer.score(instance.scorer.accept([7])).metrics

    assert instance.problem.counts.sensors.size == 1
    assert metrics["heldout_rmse"] == pytest.approx(0.5)
    Path("counts.csv").write_text(COUNTS + "Wed,1,1\nWed,3,1\n")
    with pytest.raises(InputError, match="has changed"):
        task.check(load_scenario("tworoute"))


def test_own_counts_by_interval():
    Path("counts.csv").write_text("interval,link_id,count\n1,2,1.25\n2,2,3.125\n3,2,1.875\n")
    task = load_task("estimation-dynamic[counts=counts.csv,profile=[1,1],slice_length=2]")
    scorer = task.prepare(load_scenario("tworoute"), TaskContext()).scorer

    assert scorer.score(scorer.accept([[4], [6]])).metrics["observed_rmse"] < 1e-8


def counted(text):
    Path("counts.csv").write_text(text, encoding="utf-8")
    return read_counts(Path("counts.csv"), load_scenario("tworoute").network, within_day=False)


def test_a_spreadsheets_table_reads_like_a_clean_one():
    text = "\ufeffSurvey\n\nFrom Node;To Node;Day;Volume\n1;4;a;2,5\n1;3;a;1.200\n\n"

    assert counted(text + "1;3;b;1.300\n1;4;b;3\n").values.tolist() == [[1200, 2.5], [1300, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COUNTS + "Wed,1,2\n", "has no count in period 'wed'"),
        (COUNTS + "TUE,1,2\n", "column named period"),
        (COUNTS + "Tue,9,2\n", "no link"),
        (COUNTS + "Tue,2,-2\n", "the count is -2"),
        ("link_id,speed\n1,2\n", "not a table of counts"),
        ("station,count\n1,2\n", "not a table of counts"),
        ("link_id,interval,count\n1,1,2\n", "interval column"),
    ],
)
def test_faulty_counts_are_named(text, message):
    with pytest.raises(InputError, match=message):
        counted(text)

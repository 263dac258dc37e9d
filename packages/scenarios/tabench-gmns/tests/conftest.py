import os
from pathlib import Path

import pytest
from tabench import Budget, read_link_flows, run_experiment

# Two roads from 1 to 4: by 2 at 10 + x, and by 3 at 20 + x / 2. With 30 trips, x = 50 / 3.
TOWN = {
    "node": "node_id,zone_id,x_coord,y_coord\n1,1,0,0\n2,,1,1\n3,,1,-1\n4,4,2,0\n",
    "link": "link_id,from_node_id,to_node_id,directed,capacity,vdf_fftt,vdf_alpha,vdf_beta\n"
    "a,1,2,1,10,10,1,1\nb,2,4,1,1,0,0,1\nc,1,3,1,20,20,0.5,1\nd,3,4,1,1,0,0,1\n",
    "demand": "o_zone_id,d_zone_id,volume\n1,4,30\n",
}


@pytest.fixture
def town(tmp_path_factory):
    """Write a folder of the two roads, with any of its files replaced, added or left out."""

    def write(**files):
        folder = tmp_path_factory.mktemp("town")
        for name, text in (TOWN | files).items():
            if text is not None:
                (folder / f"{name}.csv").write_bytes(text.encode())
        return folder

    write.files = TOWN
    return write


@pytest.fixture
def solved(tmp_path_factory):
    """Return a run's summary, and its flows as link_flows.csv has them."""

    def solve(scenario, model="itapas", gap=1e-12, iterations=500):
        pytest.importorskip("tabench_tapas")
        budget = Budget(iterations=iterations, target_gap=gap)
        out = tmp_path_factory.mktemp("out")
        [run] = run_experiment(scenario, model, budget, out=out, in_process=True).runs
        assert run["status"] == "ok", run["reason"]
        return run, read_link_flows(run["folder"], scenario)

    return solve


@pytest.fixture
def samples():
    mirror = os.environ.get("TABENCH_MIRROR")
    if not mirror or not (folder := Path(mirror).parent / "samples").is_dir():
        pytest.skip("the public samples are not beside TABENCH_MIRROR")
    return folder

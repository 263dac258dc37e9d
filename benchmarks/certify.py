"""Time `tabench certify` on rounded exports, and the reading of a long one.

Usage: python benchmarks/certify.py [SCENARIO...]    With no scenario, time the reader.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tabench import (
    Demand,
    Network,
    Scenario,
    ShortestPaths,
    load_scenario,
    read_flow_export,
    write_link_flows,
)

ROWS = 400_000


def time_command(name: str, path: Path) -> None:
    """Certify an average of 20 loads. The first call may have to solve for the reference."""
    scenario = load_scenario(name)
    assert isinstance(scenario, Scenario)
    paths, flows = ShortestPaths(scenario), np.zeros(scenario.network.n_links)
    for k in range(1, 21):
        flows += (paths.all_or_nothing(scenario.link_cost(flows)) - flows) / k
    write_link_flows(path, scenario.network, flows.round(), scenario.link_cost(flows).round(3))
    certify = ["certify", "--scenario", name, str(path)]
    for words in (certify, certify, ["describe", name]):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "tabench", *words], check=True, capture_output=True)
        print(f"{words[0]} {name}: {time.perf_counter() - start:.2f} s")


def time_reader(path: Path) -> None:
    """Read shuffled rows in three layouts."""
    nodes, rng = np.arange(ROWS + 1), np.random.default_rng(0)
    network = Network.from_links(
        nodes[:-1], nodes[1:], zones=[0, 1], free_flow_time=1, capacity=1, alpha=0, beta=1
    )
    scenario = Scenario(network=network, demand=Demand.from_matrix(network.zone_ids, np.eye(2)))
    rows = [*zip(rng.permutation(ROWS).tolist(), (rng.random(ROWS) * 5e3).tolist(), strict=True)]
    by_pair = "from;to;flow;time\n" + "".join(
        f"{k};{k + 1};{v:.1f};{v / 99:.4f}\n" for k, v in rows
    )
    both = "".join(f"{k + 1},{v:.4f},,{v:.4f},{v / 99:.6g},\n" for k, v in rows)
    layouts = {
        "node pairs": by_pair,
        "ids with AB and BA": "ID1,AB_Flow,BA_Flow,Tot_Flow,AB_Time,BA_Time\n" + both,
        "decimal commas": by_pair.replace(".", ","),
    }
    for layout, text in layouts.items():
        path.write_text(text)
        start = time.perf_counter()
        read_flow_export(path, scenario)
        print(f"{ROWS:,} rows, {layout}: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for given in sys.argv[1:]:
            time_command(given, Path(folder) / "flows.csv")
        if not sys.argv[1:]:
            time_reader(Path(folder) / "flows.csv")

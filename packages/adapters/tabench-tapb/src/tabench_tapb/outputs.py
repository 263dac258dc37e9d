"""tap-b's flows and progress, checked against what it was given."""

import re
from pathlib import Path

import numpy as np
from tabench import Floats, Scenario, Workspace

from tabench_tapb.inputs import ARTIFICIAL

_NUMBER = r"(-?(?:\d+\.\d+|nan|inf))"
_FLOW = re.compile(rf"^\((\d+),(\d+)\) {_NUMBER} ", re.MULTILINE)
_START = re.compile(rf"Initialization done in {_NUMBER} s")
_ITERATION = re.compile(rf"Iteration (\d+): gap {_NUMBER},.* time {_NUMBER}")


def read_flows(workspace: Workspace, path: Path, given: Scenario) -> Floats:
    """Return the flows [link], in tap-b's units."""
    network, demand = given.network, given.demand
    rows = np.array(_FLOW.findall(path.read_text(errors="replace")), np.float64).reshape(-1, 3)
    if not np.array_equal(rows[:, :2].T, [network.tail + 1, network.head + 1]):
        raise workspace.failure(
            f"the {len(rows)} links in tap-b's output are not the network's {network.n_links}."
        )
    flows = rows[:, 2]
    surplus = np.zeros(network.n_nodes)
    surplus[network.zone_nodes] = demand.productions - demand.attractions
    np.add.at(surplus, network.head, flows)
    np.subtract.at(surplus, network.tail, flows)
    if "artifical arcs" in workspace.log and np.abs(surplus).max() > 1e-6 * demand.interzonal_total:
        raise workspace.failure(
            f"tap-b sent trips over links of its own, which cost {ARTIFICIAL:g}, because routes "
            "here cost more. Give the times in a larger unit."
        )
    return flows


def read_progress(workspace: Workspace) -> tuple[float, list[dict[str, float]]]:
    """Return the seconds of initialisation, and each iteration's seconds so far and gap."""
    started = _START.search(workspace.log)
    rows = _ITERATION.findall(workspace.log)
    if not started or [int(row[0]) for row in rows] != list(range(1, len(rows) + 1)):
        raise workspace.failure("tap-b's report of its progress cannot be read.")
    start = float(started[1])
    return start, [
        {"iteration": int(number), "seconds": start + float(seconds), "gap": _our_gap(float(gap))}
        for number, gap, seconds in rows
    ]


def _our_gap(gap: float) -> float:
    """Turn TSTT / SPTT - 1 into |TSTT - SPTT| / TSTT."""
    return abs(gap) / (1 + gap) if gap > -1 else float("nan")

"""The program that runs AequilibraE in the current folder. It imports nothing of TABenchmark."""

import json
import logging
import math
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

MAX_HISTORY = 2_000  # Rows; a longer history is thinned evenly.
_NETWORK_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}


def refuse_network(event: str, _: object) -> None:
    """Stop Python code from opening a connection; this is an audit hook."""
    if event in _NETWORK_EVENTS:
        raise PermissionError("an assignment may not use the network")


class Deadline(logging.Handler):
    """AequilibraE has no time limit, but logs each iteration. Near the end, any gap will do."""

    def __init__(self, assignment: Any, finish_by: float) -> None:
        super().__init__()
        self._assignment, self._finish_by = assignment, finish_by
        self._last = time.time()

    def emit(self, record: logging.LogRecord) -> None:
        """End the assignment at its next gap, unless two more iterations fit."""
        now, solver = time.time(), self._assignment.assignment
        if solver is not None and now + 2 * (now - self._last) > self._finish_by:
            solver.rgap_target = math.inf
        self._last = now


def main() -> None:
    """Read `input.npz` and `settings.json`; write `links.npy` and `report.json`."""
    sys.addaudithook(refuse_network)
    import pandas as pd
    from aequilibrae.matrix import AequilibraeMatrix
    from aequilibrae.routing import Network
    from aequilibrae.traffic import TrafficAssignment, TrafficClass, vdf

    settings, given = json.loads(Path("settings.json").read_bytes()), dict(np.load("input.npz"))
    columns = {name[5:]: values for name, values in given.items() if name.startswith("link.")}
    links = pd.DataFrame(columns | {"direction": 1, "modes": "c"})
    centroids = given["centroids"]
    trips = np.zeros((centroids.size, centroids.size))
    trips[given["origin"], given["destination"]] = given["trips"]

    started = time.perf_counter()
    demand = AequilibraeMatrix(index=centroids)
    demand["trips"] = trips
    options = {"block_centroid_flows": bool(given["block"])}
    assignment = TrafficAssignment(
        network=Network(links, centroids=centroids),
        classes=[TrafficClass(mode="c", cost="cost", demand=demand, graph_options=options)],
        time_field="time",
        capacity_field="capacity",
        vdf=getattr(vdf, settings["law"]),
        name_mapping={name[4:]: name for name in columns if name.startswith("vdf_")},
        algorithm=settings["algorithm"],
        preload=links[["link_id", "direction", "preload"]] if links["preload"].any() else None,
    )
    log = logging.getLogger("aequilibrae")
    log.setLevel(logging.INFO)
    log.addHandler(Deadline(assignment, settings["finish_by"]))
    results = assignment.execute(
        max_iterations=settings["iterations"], rgap=settings["gap"], cores=settings["threads"]
    ).reindex(links["link_id"])
    seconds = time.perf_counter() - started

    flows, costs = np.zeros(given["n_links"]), np.full(given["n_links"], np.nan)
    rows, fixed = columns["link_id"] - 1, columns["cost"] - columns["time"]
    flows[rows], costs[rows] = results["trips_tot"], results["Congested_Time_AB"] + fixed
    np.save("links.npy", [flows, costs])
    report = {
        "unassigned": float(assignment.class_results["c"].unassigned_demand),
        "engine_seconds": seconds,
        "history": _history(assignment.assignment.convergence_report, seconds),
    }
    Path("report.json").write_text(json.dumps(report))


def _history(report: dict[str, list[float]], seconds: float) -> list[dict[str, float | None]]:
    """Return the iterations, on a clock that ends at `seconds`. The first has no gap."""
    rows = list(zip(report["iteration"], report["time"], report["rgap"], strict=True))
    outside = seconds - rows[-1][1]
    return [
        {"iteration": number, "seconds": outside + at, "gap": gap if math.isfinite(gap) else None}
        for number, at, gap in rows[:: -math.ceil(len(rows) / MAX_HISTORY)][::-1]
    ]


if __name__ == "__main__":
    main()

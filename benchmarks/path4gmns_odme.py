"""Path4GMNS's side of `estimation.py peer`. It runs in an environment that has `path4gmns`.

    python path4gmns_odme.py FOLDER ITERATIONS...

It writes result.json, with the state after each of those numbers of ODME iterations. Reading the
files and measuring the fit are not timed.
"""

import csv
import json
import math
import sys
import time
import warnings
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

ASSIGNMENT = (20, 20)  # Rounds that generate routes, and rounds that balance them.


def state(assignment: Any, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """Return the count RMSE of the route flows, and the trips of each pair."""
    links = assignment.get_links()
    flows, trips = [0.0] * len(links), dict.fromkeys(pairs, 0.0)
    for key, routes in assignment.get_column_pool().items():
        for route in routes.get_columns():
            volume = route.get_volume()
            trips[key[2:]] += volume
            for link in route.links:
                flows[link] += volume
    errors = [flow - link.obs for flow, link in zip(flows, links, strict=True) if link.obs]
    return {"rmse": math.hypot(*errors) / math.sqrt(len(errors)), "trips": list(trips.values())}


def main(folder: Path, iterations: list[int]) -> None:
    """Assign the prior, then adjust it to the counts."""
    warnings.filterwarnings("ignore", "Please provide settings.yml")
    path4gmns = import_module("path4gmns")
    with (folder / "demand.csv").open(newline="") as file:
        pairs = [(row["o_zone_id"], row["d_zone_id"]) for row in csv.DictReader(file)]
    network = path4gmns.read_network(input_dir=str(folder))
    path4gmns.read_demand(network, input_dir=str(folder))
    path4gmns.read_measurements(network, input_dir=str(folder))
    started = time.process_time()
    path4gmns.find_ue(network, *ASSIGNMENT)
    seconds, states = {"assignment": time.process_time() - started, "odme": 0.0}, []
    for before, after in pairwise([0, *iterations]):
        started = time.process_time()
        path4gmns.conduct_odme(network, after - before)
        seconds["odme"] += time.process_time() - started
        states.append(seconds | {"iterations": after} | state(network._base_assignment, pairs))
    (folder / "result.json").write_text(json.dumps(states))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sorted(map(int, sys.argv[2:])))

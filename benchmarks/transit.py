"""Optimal strategies against AequilibraE's hyperpath assignment, on the same arcs and trips.

    python benchmarks/transit.py [SCENARIO]...

Both times run from arrays in memory to arc volumes, so they include each program's set-up. Ours
is the harness's clock; `certified` adds the graph, the proof of the optimum and the audit. Ties
may be broken differently, so the volumes are compared after a little noise on the times.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from aequilibrae.matrix import AequilibraeMatrix
from aequilibrae.routing.cython.demand import assignment_demand
from aequilibrae.routing.cython.public_transport import HyperpathGenerating
from common import print_heading, print_row
from tabench import Floats, load_scenario, run_experiment
from tabench_transit import StrategyVolumes, TransitProblem, TransitScenario
from tabench_transit.search import Search, for_each_destination

REPEATS = 2


def peer(problem: TransitProblem) -> tuple[float, Floats]:
    """Return AequilibraE's seconds on one thread, and its volumes [arc]."""
    origins, origin = np.unique(problem.origins.astype(np.int64), return_inverse=True)
    if origins.size != problem.destinations.size:
        raise SystemExit("AequilibraE needs as many origins as destinations.")
    trips = np.zeros((origins.size, origins.size))
    trips[origin, np.repeat(np.arange(origins.size), np.diff(problem.first_pair))] = problem.trips
    matrix = AequilibraeMatrix(index=origins)
    matrix["trips"] = trips
    demand = assignment_demand(matrix, origins, transpose=True)
    columns = problem.tail, problem.head, problem.time, problem.frequency
    edges = pd.DataFrame(dict(zip(("tail", "head", "trav_time", "freq"), columns, strict=True)))
    started = time.perf_counter()
    hyperpaths = HyperpathGenerating(
        edges,
        o_vert_ids=origins,
        d_vert_ids=problem.destinations.astype(np.int64),
        nodes_to_indices=np.arange(problem.n_nodes),
    )
    hyperpaths.assign(demand, threads=1)
    return time.perf_counter() - started, hyperpaths._edges["volume"].to_numpy()


def own(scenario: TransitScenario, threads: int) -> tuple[float, float]:
    """Return the model's seconds, and those of the whole certified run."""
    started = time.perf_counter()
    [run] = run_experiment(scenario, "transit-strategy", threads=threads, in_process=True).runs
    if run["reason"] or run["metrics"]["relative_gap"] > 1e-12:
        raise SystemExit(f"{scenario.name} was not solved: {run}")
    return run["wall_seconds"], time.perf_counter() - started


def main(names: list[str]) -> None:
    """Print one row for each scenario."""
    run_experiment("four-lines", "transit-strategy", in_process=True)
    print_heading(
        *("Scenario", "Arcs", "Destinations", "AequilibraE, s", "Ours, s", "Faster by"),
        *("Certified, s", "Two threads, s", "Largest difference"),
    )
    for name in names:
        scenario = load_scenario(name)
        assert isinstance(scenario, TransitScenario)
        segments = scenario.segments
        noise = np.random.default_rng(0).random(segments.time.size) / 1000
        scenario = replace(scenario, segments=replace(segments, time=segments.time + noise))
        problem = TransitProblem.of(scenario)
        theirs, volumes = min((peer(problem) for _ in range(REPEATS)), key=lambda run: run[0])
        ours, certified = np.min([own(scenario, 1) for _ in range(REPEATS)], axis=0)
        found = StrategyVolumes.from_rows(for_each_destination(problem, Search.assign))
        difference = np.abs(found.total(volumes.size) - volumes).max()
        sizes = f"{volumes.size:,}", f"{problem.destinations.size:,}"
        times = theirs, ours, theirs / ours, certified, own(scenario, 2)[0]
        print_row(name, [*sizes, *times, difference])


if __name__ == "__main__":
    main(sys.argv[1:] or ["transit-city[size=50]"])

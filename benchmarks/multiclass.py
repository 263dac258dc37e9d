"""Two-class assignment on Chicago Sketch: `multiclass-diag` against AequilibraE's `bfw`.

python benchmarks/multiclass.py [GAP ...]

AequilibraE runs to its own gap, which weights classes by their car equivalents. Its flows are then
certified, and `multiclass-diag` must get at least as far. Both use one thread, set-up included.
"""

import os
import sys
import time

import numpy as np
import pandas as pd
from common import own_history, print_heading, print_row, scenario_of, seconds_to
from tabench import Budget, Floats, certify, load_task
from tabench_aequilibrae.inputs import engine_arrays
from tabench_multiclass import MulticlassScenario

REPEATS = 3


def aequilibrae(problem: MulticlassScenario, gap: float) -> tuple[float, Floats]:
    """Return AequilibraE's seconds, and its flows [class, link]."""
    os.environ["AEQ_SHOW_PROGRESS"] = "FALSE"
    from aequilibrae.matrix import AequilibraeMatrix
    from aequilibrae.routing import Network
    from aequilibrae.traffic import TrafficAssignment, TrafficClass, vdf

    given = engine_arrays(problem.road)
    links = pd.DataFrame({k[5:]: v for k, v in given.items() if k.startswith("link.")})
    links = links.assign(direction=1, modes="c")
    names = [each.name for each in problem.classes]
    for name, fixed in zip(names, problem.fixed_costs, strict=True):
        links[f"cost_{name}"] = np.maximum(links["cost"] + fixed, links["time"])
    matrices = [demand.matrix() * (1 - np.eye(demand.n_zones)) for demand in problem.demands]

    started, classes = time.perf_counter(), []
    for each, matrix in zip(problem.classes, matrices, strict=True):
        demand = AequilibraeMatrix(index=given["centroids"])
        demand[each.name] = matrix
        classes.append(
            TrafficClass(
                name=each.name,
                mode="c",
                cost=f"cost_{each.name}",
                demand=demand,
                pce=each.pce,
                graph_options={"block_centroid_flows": bool(given["block"])},
            )
        )
    assignment = TrafficAssignment(
        network=Network(links, centroids=given["centroids"]),
        classes=classes,
        time_field="time",
        capacity_field="capacity",
        vdf=vdf.bpr,
        name_mapping={"alpha": "vdf_alpha", "beta": "vdf_beta"},
        algorithm="bfw",
    )
    results = assignment.execute(max_iterations=10_000, rgap=gap, cores=1)
    seconds = time.perf_counter() - started
    return seconds, results.reindex(links["link_id"])[[f"{n}_tot" for n in names]].to_numpy().T


def compare(gap: float) -> None:
    """Print one row."""
    scenario = scenario_of("chicagosketch")
    runs = [aequilibrae(load_task("multiclass").problem(scenario), gap) for _ in range(REPEATS)]
    theirs, verdict = min(run[0] for run in runs), certify(scenario, runs[0][1], "multiclass")
    reached = verdict["metrics"]["relative_gap"]
    if reached is None or reached > 2 * gap:
        raise SystemExit(f"AequilibraE solved another problem: {verdict['reason'] or reached}")
    budget = Budget(target_gap=reached, seconds=60)
    histories = [own_history(scenario, "multiclass-diag", budget) for _ in range(REPEATS)]
    ours = seconds_to(reached, histories)
    print_row(f"{gap:g}", [reached, theirs, ours, theirs / ours])


if __name__ == "__main__":
    print_heading("Target", "Certified gap", "AequilibraE, s", "`multiclass-diag`, s", "Ratio")
    for target in sys.argv[1:] or ("1e-4", "1e-5"):
        compare(float(target))

"""What the benchmarks share: timed runs, the SciPy yardstick, inputs and tables."""

import json
import math
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from tabench import Budget, Demand, Network, Scenario, load_scenario, run_experiment

SMALL = ("barcelona", "winnipeg", "chicagosketch")
LARGE = ("berlin-center", "birmingham", "philadelphia")

History = list[tuple[float, float]]  # Seconds and gap.


def scenario_of(name: str) -> Scenario:
    """Load a scenario. `NAME*2` doubles its demand, and `NAME~` shuffles its numbering."""
    if name.endswith("~"):
        return _shuffled(scenario_of(name[:-1]))
    base, _, factor = name.partition("*")
    scenario = load_scenario(base)
    assert isinstance(scenario, Scenario)
    return replace(scenario, demand=scenario.demand.scaled(float(factor))) if factor else scenario


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    """Return the shortest of several timings."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def scipy_pass(scenario: Scenario) -> float:
    """Return the seconds of one `dijkstra` call from every origin, at free-flow costs."""
    network = scenario.network
    nodes = network.n_nodes
    # A route may end at a non-through node but not leave it again, so it ends at a copy.
    head = np.where(network.through[network.head], network.head, network.head + nodes)
    used, ends = np.unique([network.tail, head], return_inverse=True)
    costs = scenario.link_cost(np.zeros(network.n_links)) + 1e-12
    graph = csr_array((costs, tuple(ends.reshape(2, -1))), (used.size, used.size))
    origins = np.searchsorted(used, network.zone_nodes[scenario.demand.productions > 0])
    return best_seconds(lambda: dijkstra(graph, indices=origins), 2 if nodes > 5000 else 5)


def own_history(scenario: Scenario, model: str, budget: Budget, threads: int = 1) -> History:
    """Return the certified checkpoints of one of our models, on the harness's clock."""
    table = run_experiment(scenario, model, budget, threads=threads, in_process=True).table
    rows = table.select(["wall_seconds", "relative_gap"]).to_pylist()
    return [(row["wall_seconds"], row["relative_gap"]) for row in rows]


def peer_history(scenario: Scenario, model: str, budget: Budget, threads: int = 1) -> History:
    """Return an engine's iterations on its own clock, once its last gap has been certified."""
    with tempfile.TemporaryDirectory() as out:
        [run] = run_experiment(
            scenario, model, budget, threads=threads, out=out, in_process=True
        ).runs
        if run["reason"]:
            raise SystemExit(f"{model} on {scenario.name}: {run['reason']}")
        manifest = json.loads((Path(run["folder"]) / "manifest.json").read_bytes())
    rows: list[dict[str, Any]] = manifest["model_details"]["history"]
    certified = run["metrics"]["relative_gap"]
    if not math.isclose(rows[-1]["gap"], certified, rel_tol=0.05, abs_tol=2e-13):
        raise SystemExit(f"{model} claims {rows[-1]['gap']} on {scenario.name}, not {certified}")
    return [(row["seconds"], row["gap"]) for row in rows if row["gap"] is not None]


def seconds_to(gap: float, histories: Iterable[History]) -> float:
    """Return the earliest time at which any of the runs had this gap, or infinity."""
    return min((t for run in histories for t, g in run if g <= gap), default=math.inf)


def geometric_mean(values: Iterable[float]) -> float:
    """Return the geometric mean."""
    return float(np.exp(np.log(list(values)).mean()))


def print_heading(*columns: str) -> None:
    """Begin a Markdown table."""
    print("\n| " + " | ".join(columns) + " |\n|---|" + "--:|" * (len(columns) - 1), flush=True)


def print_row(name: str, values: Sequence[float | str]) -> None:
    """Print a row of a Markdown table, with three significant digits."""
    cells = [v if isinstance(v, str) else f"{float(f'{v:.3g}'):g}" for v in values]
    print("| " + " | ".join([name, *cells]) + " |", flush=True)


def _shuffled(scenario: Scenario) -> Scenario:
    """Number the zones, the other nodes and the links at random."""
    old, demand, rng = scenario.network, scenario.demand, np.random.default_rng(0)
    others = np.setdiff1d(np.arange(old.n_nodes), old.zone_nodes)
    number = np.empty(old.n_nodes, np.int64)
    number[np.append(*map(rng.permutation, (old.zone_nodes, others)))] = 1 + np.arange(old.n_nodes)
    order = rng.permutation(old.n_links)
    values = ("free_flow_time", "capacity", "alpha", "beta", "length", "toll")
    network = Network.from_links(
        number[old.tail[order]],
        number[old.head[order]],
        zones=1 + np.arange(old.n_zones),
        nodes=np.sort(number),
        centroids=number[~old.through],
        **{name: getattr(old, name)[order] for name in values},
    )
    ends = (number[old.zone_nodes[zones]] for zones in (demand.origin, demand.destination))
    trips = Demand.from_pairs(network.zone_ids, *ends, demand.trips)
    return replace(scenario, network=network, demand=trips)

"""Demand estimators: which beat the prior, what they cost, and `spiess` against Path4GMNS.

    python benchmarks/estimation.py accuracy [SCENARIO]... [--model M]... [--seed N]
    python benchmarks/estimation.py size [SCENARIO]... [--model M]...
    python benchmarks/estimation.py peer [SCENARIO]... --python PYTHON_THAT_HAS_PATH4GMNS

`accuracy` pairs each estimator with the prior by macroreplication. `size` times whole commands, so
it includes the truth and the scoring. `peer` gives both programs the same prior and mean counts.
Path4GMNS moves route flows and never assigns them again, so it has two fits: that of its own flows,
and that of its matrix at equilibrium. `spiess` is timed to each, and judged at equilibrium.
"""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from commands import measure
from common import print_heading, print_row, scenario_of, seconds_to
from tabench import (
    Budget,
    Floats,
    Scenario,
    TaskContext,
    cache_dir,
    load_level,
    load_task,
    run_experiment,
)
from tabench_estimation import EstimationProblem, InnerAssignment
from tabench_gmns import convert
from tabench_report import Bootstrap, interval

ESTIMATORS = ("entropy", "gls", "spiess", "yang1992", "dn-kalman", "spsa")
PEER = Path(__file__).with_name("path4gmns_odme.py")


def accuracy(name: str, options: argparse.Namespace) -> None:
    """Print mean scores, and the 95% interval of each paired difference from the prior."""
    models = ["prior", *(options.model or ESTIMATORS)]
    runs: list[dict[str, Any]] = run_experiment(
        name,
        models,
        tasks=options.task,
        levels=options.level or (),
        macroreps=options.macroreps,
        seed=options.seed,
        in_process=True,
    ).runs
    if failed := [run for run in runs if run["status"] != "ok" or run["reason"]]:
        raise SystemExit(f"{failed[0]['model']} on {name}: {failed[0]['reason']}")
    title = f"{name}, {options.macroreps} macroreplications"
    columns = "Held-out RMSE", "Less the prior's", "95% interval", "Wins", "OD RMSE"
    print_heading(title, *columns, "Sweeps", "Seconds")
    by_model: dict[str, list[dict[str, Any]]] = {}
    for run in sorted(runs, key=lambda run: run["macrorep"]):
        by_model.setdefault(run["model"], []).append(run | run["metrics"])
    baseline = np.array([run["heldout_rmse"] for run in by_model["prior"]])
    for model, own in by_model.items():
        held, *others = (
            np.array([run[key] or 0 for run in own])  # The prior has no sweeps.
            for key in ("heldout_rmse", "od_rmse", "sp_calls", "wall_seconds")
        )
        change = held - baseline
        low, high = interval(Bootstrap(options.seed).means(change, range(change.size)))
        paired = change.mean(), f"{low:.1f} to {high:.1f}", (change < 0).sum()
        print_row(model, [held.mean(), *paired, *(values.mean() for values in others)])


def size(name: str, options: argparse.Namespace) -> None:
    """Print the seconds and peak memory of one scored run of each estimator."""
    print_heading(name, "Seconds", "MB")
    for model in options.model or ("gls", "spiess"):
        command = f"run --scenario {name} --task estimation --model {model} --macroreps 1"
        print_row(model, measure(command, cache_dir()))


def peer(name: str, options: argparse.Namespace) -> None:
    """Print the seconds that both programs take to each of the peer's count fits."""
    task = load_task("estimation")
    levels = tuple(map(load_level, task.default_levels))
    problem = task.prepare(scenario_of(name), TaskContext(levels, options.seed)).problem
    with tempfile.TemporaryDirectory() as folder:
        _write_for_peer(problem, Path(folder))
        command = [options.python, PEER, folder, *options.peer_iterations.split(",")]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        states = json.loads((Path(folder) / "result.json").read_bytes())
    budget = Budget(iterations=60)
    table = run_experiment(
        name, "spiess[tolerance=0]", budget, macroreps=1, seed=options.seed, in_process=True
    ).table
    ours = [(row["wall_seconds"], row["observed_mean_rmse"]) for row in table.to_pylist()]
    print_heading(name, "Count RMSE", "Path4GMNS, s", "Of that, ODME", "spiess, s", "Ratio")
    inner, counts = InnerAssignment(problem.scenario, None, 1e-8), problem.counts
    for state in states:
        errors = inner.assign(state["trips"]).flows[counts.sensors] - counts.mean
        fits = {"at equilibrium": np.sqrt(np.mean(errors**2)), "its own flows": state["rmse"]}
        for label, fit in fits.items():
            seconds, total = seconds_to(fit, [ours]), state["assignment"] + state["odme"]
            row = [fit, total, state["odme"], seconds, total / seconds]
            print_row(f"{state['iterations']} iterations, {label}", row)
    print(f"\nCount RMSE of the prior: {ours[0][1]:.1f}. Of spiess: {ours[-1][1]:.1f}.")


def _write_for_peer(problem: EstimationProblem, folder: Path) -> None:
    scenario, counts = problem.scenario, problem.counts
    network = scenario.network
    if scenario.costs.law != "bpr" or not network.through.all():
        raise SystemExit("Path4GMNS takes only BPR costs, and routes through every node.")
    convert(scenario, folder, "gmns")
    with (folder / "link.csv").open(newline="") as file:
        links = list(csv.DictReader(file))
    for column, values in _peer_columns(scenario).items():
        for link, value in zip(links, values.tolist(), strict=True):
            link[column] = value
    _write(folder / "link.csv", links)
    rows = [
        {"measurement_type": "link", "count": count}
        | {end: links[sensor][end] for end in ("from_node_id", "to_node_id")}
        for sensor, count in zip(counts.sensors, counts.mean.tolist(), strict=True)
    ]
    _write(folder / "measurement.csv", rows)


def _peer_columns(scenario: Scenario) -> dict[str, Floats]:
    """Return the same costs in the peer's columns. It stops reading at a link of no length."""
    network, ones = scenario.network, np.ones(scenario.network.n_links)
    time = np.maximum(scenario.link_cost(0 * ones), 1e-6)  # With tolls and distance.
    return {
        "length": ones,
        "free_speed": 60 * ones,
        "toll": 0 * ones,
        "VDF_fftt1": time,
        "VDF_cap1": network.capacity,
        "VDF_alpha1": network.alpha * network.free_flow_time / time,
        "VDF_beta1": network.beta,
    }


def _write(path: Path, rows: list[dict[str, Any]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    parts = {
        "accuracy": (accuracy, ["siouxfalls", "anaheim"]),
        "size": (size, ["chicagosketch"]),
        "peer": (peer, ["siouxfalls", "chicagosketch"]),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("scenarios", nargs="*")
    parser.add_argument("--model", action="append")
    parser.add_argument("--level", action="append")
    parser.add_argument("--task", default="estimation")
    parser.add_argument("--macroreps", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--python", default="python")
    parser.add_argument("--peer-iterations", default="5,20,60")
    arguments = parser.parse_args()
    part, defaults = parts[arguments.part]
    for scenario_name in arguments.scenarios or defaults:
        part(scenario_name, arguments)

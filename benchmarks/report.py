"""Time `tabench report` on 1,000 runs, and the map of Philadelphia.

    python benchmarks/report.py [FOLDER]

The runs are made once, in FOLDER if it is given. Philadelphia is fetched if it is not cached.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tabench
import tabench_report


def noisy_averages(
    scenario: tabench.Scenario, rng: tabench.RngBundle, noise: float
) -> Iterator[tabench.Floats]:
    """Average loadings on randomly perceived costs, so that every run has its own curve."""
    paths, stream = tabench.ShortestPaths(scenario), rng.stream()
    flows = np.zeros(scenario.network.n_links)
    for step in range(1, 10**9):
        costs = scenario.link_cost(flows) * stream.lognormal(0, noise, flows.size)
        flows = flows + (paths.all_or_nothing(costs) - flows) / step
        yield flows


def make_runs(out: Path) -> None:
    """Run 10 random models 10 times on 10 grids: the bootstrap makes this the costly case."""
    random = tabench.Capabilities(paradigm="static_ue", deterministic=False)
    models = [
        tabench.CallableAdapter(partial(noisy_averages, noise=0.5**i), f"noisy-{i}", random)
        for i in range(1, 11)
    ]
    grids = [f"grid[size=6,seed={seed}]" for seed in range(10)]
    tabench.run_experiment(grids, models, tabench.Budget(iterations=100), macroreps=10, out=out)


def time_report(out: Path) -> None:
    """Time the whole command, start-up included."""
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "tabench", "report", out], check=True)
    seconds, runs = time.perf_counter() - started, len(tabench.load_manifests(out))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"report on {runs} runs: {seconds:.1f} s, {peak:.0f} MB (target: 20 s)")


def time_map(out: Path) -> None:
    """Time drawing and saving a map, the import of Matplotlib included."""
    scenario = tabench.load_scenario("philadelphia")
    costs = scenario.link_cost(np.zeros(scenario.network.n_links))
    flows = tabench.ShortestPaths(scenario).all_or_nothing(costs)
    started = time.perf_counter()
    tabench_report.flow_map(scenario, flows).savefig(out / "philadelphia.png", dpi=300)
    print(f"map of {flows.size:,} links: {time.perf_counter() - started:.2f} s (target: 3 s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not any(folder.glob("*/manifest.json")):
            make_runs(folder)
        time_report(folder)
        time_map(folder)

"""The high-precision solvers against tap-b, which TABENCH_TAPB names, and `gp` against pytraf.

python benchmarks/equilibrium.py tap-b [SCENARIO...] [--threads N] [--gap G] [--model M,...]
python benchmarks/equilibrium.py untuned
python benchmarks/equilibrium.py pytraf
"""

import argparse
import tempfile
from collections.abc import Sequence
from functools import partial

from common import (
    LARGE,
    SMALL,
    best_seconds,
    geometric_mean,
    own_history,
    peer_history,
    print_heading,
    print_row,
    scenario_of,
    seconds_to,
)
from tabench import Budget, Scenario, certify
from tabench_tntp import write_scenario

UNTUNED = (
    *(f"{name}{change}" for name in SMALL for change in ("~", "*0.5", "*2")),
    "grid[size=30,seed=1]",
    "city[links=6000,seed=1]",
)


def against_tap_b(names: Sequence[str], models: list[str], gap: float, threads: int) -> None:
    """Print the seconds to each gap down to `gap`, and how many times faster each model is."""
    gaps = [each for each in (1e-4, 1e-8, 1e-12) if each >= gap]
    print_heading("Network", "Gap", "tap-b, s", *(f"`{m}`, {x}" for m in models for x in "s×"))
    budget, ratios = Budget(target_gap=gap, seconds=3600), {}
    for name in names:
        scenario = scenario_of(name)
        repeats = range(3 if name.startswith(SMALL) else 1)
        peer = [peer_history(scenario, "tap-b", budget, threads) for _ in repeats]
        own = [[own_history(scenario, model, budget, threads) for _ in repeats] for model in models]
        for each in gaps:
            theirs, ours = seconds_to(each, peer), [seconds_to(each, runs) for runs in own]
            ratios.setdefault(each, []).append([theirs / seconds for seconds in ours])
            cells = [x for seconds in ours for x in (seconds, theirs / seconds)]
            print_row(name, [f"{each:g}", theirs, *cells])
    for each, rows in ratios.items():
        means = [x for column in zip(*rows, strict=True) for x in ("", geometric_mean(column))]
        print_row("Geometric mean", [f"{each:g}", "", *means])


def against_pytraf(gap: float) -> None:
    """Compare gradient projection where pytraf runs: it takes neither power 0 nor cost weights."""
    import pytraf

    print_heading("Network", f"pytraf to {gap:g}, s", "Its certified gap", "`gp`, s", "Ratio")
    for name in ("siouxfalls", "eastmass", "anaheim", "chicagosketch"):
        weighted = scenario_of(name)
        scenario = Scenario(network=weighted.network, demand=weighted.demand)
        with tempfile.TemporaryDirectory() as folder:
            files = write_scenario(scenario, folder)
            network = pytraf.Network.from_tntp(str(files["net"]))
            demand = pytraf.Demand.from_tntp(network, str(files["trips"]))
        assign = partial(pytraf.assign, network, demand, gap=gap, max_iter=5000, threads=1)
        certified = certify(scenario, assign().links.flow)["metrics"]["relative_gap"]
        theirs, budget = best_seconds(assign, 3), Budget(target_gap=gap, seconds=600)
        ours = seconds_to(gap, [own_history(scenario, "gp", budget) for _ in range(3)])
        print_row(name, [theirs, certified, ours, theirs / ours])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["tap-b", "untuned", "pytraf"])
    parser.add_argument("scenarios", nargs="*")
    parser.add_argument("--model", default="itapas,algb")
    parser.add_argument("--gap", type=float)
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    if given.part == "pytraf":
        against_pytraf(given.gap or 1e-10)
    else:
        default = (UNTUNED, 1e-8) if given.part == "untuned" else ((*SMALL, *LARGE), 1e-12)
        chosen, last = given.scenarios or default[0], given.gap or default[1]
        against_tap_b(chosen, given.model.split(","), last, given.threads)

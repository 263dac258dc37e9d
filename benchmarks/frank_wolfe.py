"""The certificate against SciPy, `bfw` against AequilibraE, and a second thread.

python benchmarks/frank_wolfe.py [certificate] [aequilibrae] [threads]
"""

import sys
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
    scipy_pass,
    seconds_to,
)
from tabench import Budget, Scenario, ShortestPaths, TaskContext, load_task, use_threads

GAP = 1e-4


def certificate_seconds(scenario: Scenario, threads: int = 1) -> float:
    """Time one whole score: the audit, the costs, the shortest paths and the bound."""
    flows = ShortestPaths(scenario).all_or_nothing(scenario.network.free_flow_time)
    with use_threads(threads):
        scorer = load_task("ue").prepare(scenario, TaskContext()).scorer
        return best_seconds(partial(scorer.score, scorer.accept(flows)), 30)


def certificate() -> None:
    """Compare a certificate with one SciPy pass."""
    print_heading("Network", "SciPy pass, ms", "Certificate, ms", "Ratio")
    for name in (*SMALL, *LARGE):
        scenario = scenario_of(name)
        theirs, ours = scipy_pass(scenario), certificate_seconds(scenario)
        print_row(name, [1e3 * theirs, 1e3 * ours, theirs / ours])


def aequilibrae() -> None:
    """Compare the times to the same gap, set-up included."""
    print_heading("Network", f"AequilibraE to {GAP:g}, s", "`bfw`, s", "Ratio")
    budget, ratios = Budget(target_gap=GAP, seconds=900), []
    for name in (*SMALL, *LARGE):
        scenario, repeats = scenario_of(name), range(3 if name in SMALL else 1)
        theirs = seconds_to(GAP, [peer_history(scenario, "aequilibrae", budget) for _ in repeats])
        ours = seconds_to(GAP, [own_history(scenario, "bfw", budget) for _ in repeats])
        ratios.append(theirs / ours)
        print_row(name, [theirs, ours, ratios[-1]])
    print_row("Geometric mean", ["", "", geometric_mean(ratios)])


def threads() -> None:
    """Compare one thread with two, on 200 iterations and on a certificate."""
    print_heading("Network", "`bfw`, 1 thread, s", "2 threads, s", "Gain", "Certificate's gain")
    budget = Budget(iterations=200)
    for name in LARGE:
        scenario = scenario_of(name)
        runs = [[own_history(scenario, "bfw", budget, n)[-1][0] for n in (1, 2)] for _ in range(3)]
        one, two = map(min, zip(*runs, strict=True))
        scoring = certificate_seconds(scenario) / certificate_seconds(scenario, 2)
        print_row(name, [one, two, one / two, scoring])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (certificate, aequilibrae, threads)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()

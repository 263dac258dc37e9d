"""The linear programme of Spiess & Florian (1989), as a judge. For each destination:

    minimise   Z = sum(c v) + sum(w)   with conservation, and 0 <= v[a] <= f[a] w[tail]
    maximise   sum(trips u)            with u[destination] = 0, u[tail] - u[head] <= c where f is
                                       infinite, and sum(f max(0, u[tail] - u[head] - c)) <= 1

The search only proposes the optimum. It counts once its labels are feasible in the second and its
volumes in the first, at the same value. Both checks read nothing but the problem's arcs.
"""

from typing import NamedTuple

import numpy as np
from tabench import Floats, Ints, bare_kernel

from tabench_transit.problem import TransitProblem
from tabench_transit.search import Search, for_each_destination

ROUNDING = 1e-9  # What the proof of the optimum may be off by, relatively.


class Audit(NamedTuple):
    """What the volumes to one destination cost, and how far they are from being conserved."""

    moving: float  # Passenger minutes.
    waiting: float
    imbalance: float  # Passengers, summed over the nodes.
    worst_node: int
    worst: float  # What arrives or starts there, less what leaves or ends.


@bare_kernel
def _costs(
    arcs: Ints,
    volumes: Floats,
    tail: Ints,
    head: Ints,
    time: Floats,
    frequency: Floats,
    wait: Floats,
    balance: Floats,
    boarding: Floats,
) -> float:
    moving = 0.0
    for entry in range(arcs.size):
        arc, volume = arcs[entry], volumes[entry]
        moving += time[arc] * volume
        balance[tail[arc]] -= volume
        balance[head[arc]] += volume
        if frequency[arc] < np.inf:
            boarding[arc] += volume  # An arc that is listed twice must not halve its wait.
            wait[tail[arc]] = max(wait[tail[arc]], boarding[arc] / frequency[arc])
    return moving


@bare_kernel
def _overshoot(
    labels: Floats, tail: Ints, head: Ints, time: Floats, frequency: Floats, saving: Floats
) -> float:
    """Return the most minutes that an arc with no wait would save, and sum up the others'."""
    most = 0.0
    for arc in range(tail.size):
        saved = max(labels[tail[arc]] - labels[head[arc]] - time[arc], 0.0)
        if frequency[arc] < np.inf:
            saving[tail[arc]] += frequency[arc] * saved
        else:
            most = max(most, saved)
    return most


class Certificate:
    """Audits volumes, and holds the proven optimum."""

    def __init__(self, problem: TransitProblem) -> None:
        self.problem = problem
        self._arcs = problem.tail, problem.head, problem.time, problem.frequency
        waits = np.isfinite(problem.frequency)
        self._offered = np.bincount(problem.tail[waits], problem.frequency[waits], problem.n_places)
        # [destination] The least passenger minutes, and the minutes from its farthest origin.
        self.least, self.longest = np.array(for_each_destination(problem, self._optimum)).T

    def audit(self, destination: int, arcs: Ints, volumes: Floats) -> Audit:
        """Cost volumes with the least wait that they allow, however small they are."""
        problem, (origins, trips) = self.problem, self.problem.demand(destination)
        wait, balance = np.zeros(problem.n_places), np.zeros(problem.n_nodes)
        balance[origins], balance[problem.destinations[destination]] = trips, -trips.sum()
        moving = _costs(arcs, volumes, *self._arcs, wait, balance, np.zeros(problem.tail.size))
        size = np.abs(balance)
        node = int(size.argmax())
        return Audit(moving, float(wait.sum()), float(size.sum()), node, float(balance[node]))

    def proves(self, destination: int, labels: Floats, arcs: Ints, volumes: Floats) -> bool:
        """Say whether labels [node] and volumes are both feasible, and of equal value."""
        problem, (origins, trips) = self.problem, self.problem.demand(destination)
        longest, bound = labels[origins].max(), (trips * labels[origins]).sum()
        if not np.isfinite(longest) or np.isnan(labels).any() or (volumes < 0).any():
            return False
        saving, slack = np.zeros(problem.n_places), ROUNDING * longest
        # Feasible labels stay so when they are capped, and the search stops at the last origin.
        overshoot = _overshoot(np.minimum(labels, longest), *self._arcs, saving)
        audit = self.audit(destination, arcs, volumes)
        return bool(
            labels[problem.destinations[destination]] == 0
            and overshoot <= slack
            and (saving <= 1 + slack * self._offered).all()
            and audit.imbalance <= ROUNDING * trips.sum()
            and abs(audit.moving + audit.waiting - bound) <= ROUNDING * bound
        )

    def _optimum(self, search: Search, destination: int) -> tuple[float, float]:
        problem, (origins, trips) = self.problem, self.problem.demand(destination)
        if not self.proves(destination, search.labels, *search.assign(destination)):
            stop = problem.node_stop[problem.destinations[destination]]
            raise RuntimeError(f"the optimum for the trips to stop {stop} could not be proven.")
        return (trips * search.labels[origins]).sum(), search.labels[origins].max()

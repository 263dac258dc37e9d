"""The logit loading map, which lists no routes."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike
from tabench import Floats, ShortestPaths, Trace, in_parallel, thread_count

from tabench_sue.efficient import Bushes, find_bushes
from tabench_sue.passes import Prices, Scratch, differentiate, draw, spread
from tabench_sue.problems import LogitProblem

_WORTH_A_THREAD = 1000  # Links. With fewer, a batch takes less time than waking a thread.


class LogitLoading:
    """Dial's loading of one problem, for any link costs that are finite and not negative.

    With a `trace`, each method is charged one shortest-path call, and finding the efficient links
    another: once if they are frozen, else every time. Results do not depend on the threads.
    """

    def __init__(self, problem: LogitProblem, trace: Trace | None = None) -> None:
        self._problem, self._trace = problem, trace
        self._paths = ShortestPaths(problem, trace)
        network = problem.network
        self._scratch = [
            Scratch(np.empty(network.n_links), *np.empty((3, network.n_nodes)))
            for _ in range(thread_count() if network.n_links >= _WORTH_A_THREAD else 1)
        ]
        self._frozen: list[Bushes] | None = None

    def load(self, costs: ArrayLike) -> Floats:
        """Return the expected flows [link] at these costs [link]."""
        return self._sweep(spread, costs, len(self._scratch))

    def derivative(self, costs: ArrayLike, direction: ArrayLike) -> Floats:
        """Return the derivative [link] of `load` along `direction`, on the same efficient links."""
        rise = self._problem.theta * self._by_link(direction, "direction")
        return self._sweep(differentiate, costs, len(self._scratch), rise)

    def sample(self, costs: ArrayLike, rng: np.random.Generator, size: float = 1.0) -> Floats:
        """Return one day's flows [link], when each traveller, of `size` trips, draws a route.

        Their mean is `load(costs)`. Trips that do not fill a traveller choose together.
        """
        if not self._problem.demand.interzonal_total * 2.0**-53 < size < np.inf:
            raise ValueError(f"size is {size}; it must be finite, and give under 2^53 travellers")
        return self._sweep(draw, costs, 1, rng, float(size))

    def _by_link(self, values: ArrayLike, name: str) -> Floats:
        array, shape = np.asarray(values, np.float64), (self._problem.network.n_links,)
        if array.shape != shape:
            raise ValueError(f"{name} has shape {array.shape}, expected {shape}")
        return array

    def _bushes(self, costs: Floats) -> Iterable[Bushes]:
        problem = self._problem
        if problem.efficient == "moving":
            return find_bushes(problem.network, self._paths, costs)
        if self._frozen is None:
            free_flow = problem.link_cost(np.zeros(costs.size))
            self._frozen = list(find_bushes(problem.network, self._paths, free_flow))
        return self._frozen

    def _sweep(
        self, one_batch: Callable[..., None], given: ArrayLike, threads: int, *more: object
    ) -> Floats:
        costs = self._by_link(given, "costs")
        if not (costs.min() >= 0 and costs.max() < 1e250):
            link = int(((costs >= 0) & (costs < 1e250)).argmin())
            name = self._problem.network.link_name(link)
            raise ValueError(f"{name} costs {costs[link]}; loading needs finite costs of 0 or more")
        if self._trace is not None:
            self._trace.meter(sp_calls=1)
        disutility = self._problem.theta * costs
        prices = Prices(disutility, np.exp(-disutility))

        def work(wave: list[Bushes], thread: int) -> Floats:
            part = np.zeros(costs.size)
            one_batch(self._paths.graph, wave[thread], prices, self._scratch[thread], part, *more)
            return part

        flows, batches = np.zeros(costs.size), iter(self._bushes(costs))
        while wave := list(islice(batches, threads)):
            for part in in_parallel(partial(work, wave), len(wave)):
                flows += part
        return flows

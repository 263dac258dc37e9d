"""One call of the hierarchy as a queue of small tasks, which any number of threads work through.

A call takes a few milliseconds and has six stages, so waking threads for each would cost more than
they save. A thread only ever waits for tasks that others have begun, so a late one delays nobody.
"""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.compiled.atomics import current, increment
from tabench.compiled.kernel import bare_kernel
from tabench.paths.batches import Batches, Graph
from tabench.paths.customise import (
    Loads,
    Weights,
    add_shortcuts,
    find_distances,
    keep_arcs,
    merge_copies,
    price_links,
    unpack,
)
from tabench.paths.hierarchy import Hierarchy
from tabench.paths.sweep import Workspace, assign

_SHORTCUTS, _TOP, _DISTANCES, _BATCH, _UNPACK = range(5)
_CLAIMED, _DONE = 0, 8  # A cache line apart.


class Job(NamedTuple):
    """The inputs, the queue and the outputs of one call."""

    costs: Floats  # [link]
    batches: Batches
    tasks: Ints  # [task, 3] Its kind, its part or batch, and how many tasks must be done before it.
    counters: Ints
    least_costs: Floats  # [batch]
    loads: Loads


def list_tasks(h: Hierarchy, batches: int, *, load: bool) -> Ints:
    """Return the tasks that customise, search from this many batches, and perhaps load them."""
    top = h.part_vertex.size - 2
    districts = (1 + np.argsort(-np.diff(h.part_triangle[1:-1]), kind="stable")).tolist()
    # Each thread must meet shortcuts in rising order, so that ties go to the lowest way on any.
    stages = [(_SHORTCUTS, [*range(1, top), 0]), (_TOP, [top]), (_DISTANCES, districts)]
    stages.append((_BATCH, list(range(batches))))
    if load:
        stages += [(_UNPACK, [top]), (_UNPACK, [*districts, 0])]
    tasks: list[tuple[int, int, int]] = []
    for kind, items in stages:
        tasks += [(kind, item, len(tasks)) for item in items]
    return np.array(tasks)


def new_job(costs: Floats, tasks: Ints, batches: Batches, loads: Loads) -> Job:
    """Return a job that no thread has begun."""
    return Job(
        costs, batches, tasks, np.zeros(2 * _DONE, np.int64), np.zeros(len(batches.zone)), loads
    )


@bare_kernel
def work_on(job: Job, h: Hierarchy, g: Graph, w: Weights, s: Workspace, thread: int) -> None:
    """Take tasks until none is left. Thread 0 returns only when all of them are done."""
    while True:
        task = increment(job.counters, _CLAIMED)
        if task >= len(job.tasks):
            break
        kind, item = job.tasks[task, 0], job.tasks[task, 1]
        while current(job.counters, _DONE) < job.tasks[task, 2]:
            pass
        if kind <= _TOP:
            price_links(h, job.costs, w, item)
            if kind == _TOP:
                merge_copies(h, w)
            if item > 0:
                add_shortcuts(h, w, item, 0 if kind == _TOP else 1 + thread)
        if kind in (_TOP, _DISTANCES) or (kind == _SHORTCUTS and item == 0):
            find_distances(h, w, item)
            keep_arcs(h, w, item)
        elif kind == _BATCH:
            job.least_costs[item] = assign(g, w, job.costs, job.batches, item, s, job.loads, thread)
        elif kind == _UNPACK:
            unpack(h, w.via, job.loads, item)
        increment(job.counters, _DONE)
    while thread == 0 and current(job.counters, _DONE) < len(job.tasks):
        pass

"""An example engine, which knows nothing of TABenchmark: `python engine.py JOB FLOWS`."""

import heapq
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any


def all_or_nothing(job: dict[str, Any], costs: list[float]) -> list[float]:
    """Return the flows [link] when every trip takes a cheapest route."""
    leaving: dict[int, list[int]] = defaultdict(list)
    for link, tail in enumerate(job["tail"]):
        leaving[tail].append(link)
    bound_for: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for origin, end, trips in zip(job["origin"], job["destination"], job["trips"], strict=True):
        bound_for[origin][end] += trips

    flows = [0.0] * len(costs)
    for origin, load in bound_for.items():
        via: dict[int, int] = {}  # Node -> the link that reaches it, nearest node first.
        queue = [(0.0, origin, -1)]
        while queue:
            distance, node, link = heapq.heappop(queue)
            if node in via:
                continue
            via[node] = link
            if node == origin or job["through"][node]:
                for onward in leaving[node]:
                    heapq.heappush(queue, (distance + costs[onward], job["head"][onward], onward))
        for node, link in reversed(via.items()):
            if node != origin:
                flows[link] += load[node]
                load[job["tail"][link]] += load[node]
    return flows


def assign(job: dict[str, Any]) -> list[float]:
    """Return the flows [link] of successive weighted averages."""
    columns = [job[name] for name in ("free_flow_time", "capacity", "alpha", "beta")]
    links = list(zip(*columns, strict=True))
    flows = [0.0] * len(links)
    for k in range(1, job["sweeps"] + 1):
        costs = [t * (1 + a * (v / c) ** b) for v, (t, c, a, b) in zip(flows, links, strict=True)]
        target = all_or_nothing(job, costs)
        flows = [v + (y - v) * 2 / (k + 1) for v, y in zip(flows, target, strict=True)]
    return flows


if __name__ == "__main__":
    source, result = map(Path, sys.argv[1:])
    result.write_text("\n".join(map(repr, assign(json.loads(source.read_text())))))

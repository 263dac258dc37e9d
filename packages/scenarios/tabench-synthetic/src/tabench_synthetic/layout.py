"""From a street plan to a network."""

from dataclasses import dataclass

import numpy as np
from tabench import Floats, Ints, Network

from tabench_synthetic.draws import Draws

FREEWAY, ARTERIAL, COLLECTOR, LOCAL, CONNECTOR = range(5)
CLASSES = np.array(["freeway", "arterial", "collector", "local", "connector"])
SPEED = np.array([90.0, 55.0, 45.0, 30.0, 20.0])  # [class] km/h
CAPACITY = np.array(
    [5400.0, 2400.0, 1200.0, 600.0, 100_000.0]
)  # [class] Vehicles an hour, one way.


@dataclass(frozen=True)
class Layout:
    """Streets between places. Each has a link in both directions, except the last `one_way`."""

    places: Ints  # [place, 2] Whole metres, so that squared distances are exact.
    ends: Ints  # [street, 2] -> place
    road_class: Ints  # [street]
    zones: Ints  # [zone] -> place
    one_way: int = 0

    def network(self, draws: Draws) -> Network:
        """Number the zones first and sort the links by their nodes, as TNTP does."""
        others = np.delete(np.arange(len(self.places)), self.zones)
        place = np.concatenate([self.zones, others])  # [node]
        ends = np.argsort(place)[self.ends]
        count = len(ends)
        two_way = count - self.one_way
        tail, head = np.concatenate([ends, ends[:two_way, ::-1]]).T
        order = np.lexsort((head, tail))
        tail, head, street = tail[order], head[order], order % count

        kind = self.road_class[street]
        road = kind != CONNECTOR
        x, y = self.places[place].T
        metres = np.ceil(distance(x[tail] - x[head], y[tail] - y[head]))
        speed = SPEED[kind] * draws.factors("speed", count, 0.1)[street]
        capacity = CAPACITY[kind] * np.where(road, draws.factors("capacity", count, 0.2)[street], 1)
        ids = np.arange(1, place.size + 1)
        return Network(
            node_ids=ids,
            through=(ids > self.zones.size) | road.all(),
            zone_ids=ids[: self.zones.size],
            zone_nodes=np.arange(self.zones.size),
            link_ids=np.arange(1, tail.size + 1),
            tail=tail,
            head=head,
            free_flow_time=np.rint(metres * 60_000 / speed) / 1e6,
            capacity=np.rint(capacity),
            alpha=np.where(road, 0.15, 0.0),
            beta=np.full(tail.size, 4.0),
            length=metres / 1000,
            toll=np.zeros(tail.size),
            preload=np.zeros(tail.size),
            coordinates=np.column_stack([x, y]) / 1000,
            attributes={"link_type": kind + 1, "road_class": CLASSES[kind]},
        )


def distance(dx: Ints, dy: Ints) -> Floats:
    """Return the length of each vector. Unlike `hypot`, this has the same last bit everywhere."""
    return np.sqrt(dx * dx + dy * dy)


def lattice(columns: int, rows: int) -> tuple[Ints, Ints, Ints]:
    """Return the column and row [point, 2], and the steps [step, 2] across and up."""
    point = np.arange(columns * rows).reshape(columns, rows)
    return (
        np.column_stack(np.divmod(point.ravel(), rows)),
        np.column_stack([point[:-1].ravel(), point[1:].ravel()]),
        np.column_stack([point[:, :-1].ravel(), point[:, 1:].ravel()]),
    )

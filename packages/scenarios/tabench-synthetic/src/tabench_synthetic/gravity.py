"""A gravity model of trips, thinned so that large tables are sparse."""

import math

import numpy as np
from tabench import Demand, Floats, Ids, Ints

from tabench_synthetic.draws import Draws
from tabench_synthetic.layout import distance

REACH = 6000.0  # Metres at which a destination has a quarter of its pull.
_CELLS_AT_ONCE = 1 << 16


def gravity_demand(
    zone_ids: Ids, places: Ints, draws: Draws, destinations: int, vehicle_km: float
) -> Demand:
    """Return trips between places [zone, 2] whose straight lines add up to `vehicle_km`."""
    count = len(places)
    x, y = places.T
    homes = draws.factors("homes", count, 0.6)
    # Jobs are up to three times as dense at the centre, which is at (0, 0), as far from it.
    from_centre = x * x + y * y
    jobs = draws.factors("jobs", count, 0.6) * (1 + 2 / (1 + 9 * from_centre / from_centre.max()))
    blocks, step = [], max(1, _CELLS_AT_ONCE // count)
    for first in range(0, count, step):
        origins = np.arange(first, min(first + step, count))
        metres = distance(x[origins, None] - x, y[origins, None] - y)
        deterrence = 1 + np.square(metres / REACH)
        pull = jobs / np.square(deterrence)
        pull[origins - first, origins] = 0
        share = pull / np.cumsum(pull, axis=1)[:, -1:]
        if count - 1 > destinations:
            share = _thinned(share, destinations, origins, draws)
        row, column = np.nonzero(share)
        trips = homes[row + first] * share[row, column]
        blocks.append((row + first, column, trips, np.cumsum(trips * metres[row, column])[-1:]))
    origin, destination, trips, vehicle_metres = map(np.concatenate, zip(*blocks, strict=True))
    del blocks
    trips *= 1000 * vehicle_km / math.fsum(vehicle_metres)
    return Demand(zone_ids=zone_ids, origin=origin, destination=destination, trips=_short(trips))


def _thinned(share: Floats, destinations: int, origins: Ints, draws: Draws) -> Floats:
    """Raise some of the shares below 1 / destinations to that, and drop the rest, without bias."""
    least = 1 / destinations
    luck = np.stack([draws.uniform("thinning", share.shape[1], int(origin)) for origin in origins])
    kept = share > luck * least
    kept[np.arange(origins.size), share.argmax(axis=1)] = True  # No zone is left without trips.
    return np.maximum(share, least) * kept


def _short(trips: Floats) -> Floats:
    """Round to the decimals that leave the smallest cell three digits, so that files are short."""
    scale = 1
    while trips.min() * scale < 100:
        scale *= 10
    return np.rint(trips * scale) / scale

"""A scenario as AequilibraE must be given it, with the same cost on every link."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tabench import Floats, InputError, Network, Scenario, plain_scenario

_NO_TIME = 2.0**-300  # AequilibraE refuses 0. This is lost in rounding beside any other cost.
_NO_CONGESTION = 2.0**300  # As a capacity.


def engine_arrays(scenario: Scenario) -> dict[str, NDArray[Any]]:
    """Return the columns `link.NAME` and the demand, or raise `InputError` if costs do not map.

    AequilibraE keeps routes out of all its centroids or of none. Where only some zones are closed,
    each open one gets a centroid of its own, joined to it by two free links.
    """
    plain = plain_scenario(scenario)
    network, demand, costs = plain.network, plain.demand, plain.costs
    block = not network.through[network.zone_nodes].all()
    opened = np.flatnonzero(network.through[network.zone_nodes] & block)  # -> zone
    centroids = network.zone_nodes.copy()
    centroids[opened] = network.n_nodes + np.arange(opened.size)
    tail = np.concatenate([network.tail, centroids[opened], network.zone_nodes[opened]])
    head = np.concatenate([network.head, network.zone_nodes[opened], centroids[opened]])

    def padded(values: Floats) -> Floats:
        return np.append(values, np.zeros(2 * opened.size))

    time = np.maximum(padded(network.free_flow_time), _NO_TIME)
    constant = padded(network.alpha * (costs.law == "akcelik" or network.free_flow_time > 0)) == 0
    fixed = costs.toll_weight * network.toll + costs.distance_weight * network.length
    columns = {
        "link_id": np.arange(1, tail.size + 1),
        "a_node": tail + 1,
        "b_node": head + 1,
        "time": time,
        "cost": time + padded(fixed),
        "capacity": np.where(constant, _NO_CONGESTION, padded(network.capacity)),
        "preload": padded(network.preload),
        **_law(costs.law, network, padded(network.alpha), padded(network.beta), constant),
    }
    # No route uses a loop, or a link at a closed node that is no zone.
    usable = np.append(network.through, np.ones(opened.size, np.bool_))
    usable[centroids] = True
    kept = usable[tail] & usable[head] & (tail != head)
    return {f"link.{name}": column[kept] for name, column in columns.items()} | {
        "n_links": np.array(tail.size),
        "block": np.array(block),
        "centroids": centroids + 1,
        "origin": demand.origin,
        "destination": demand.destination,
        "trips": demand.interzonal,
    }


def _law(
    law: str, network: Network, alpha: Floats, beta: Floats, constant: NDArray[np.bool_]
) -> dict[str, Floats]:
    """Return the parameters [link] of AequilibraE's law of the same name."""
    if law == "conical":
        alpha = np.where(constant, 2.0, alpha)
        return {"vdf_alpha": alpha, "vdf_beta": (2 * alpha - 1) / (2 * alpha - 2)}
    if law == "akcelik":
        return {"vdf_alpha": np.ones(alpha.size), "vdf_length": alpha, "vdf_tau": beta}
    if (concave := ~constant & (beta < 1)).any():
        link, power = network.link_name(int(concave.argmax())), beta[concave][0]
        raise InputError(f"AequilibraE has no BPR power below 1, and {link} has {power:g}.")
    return {"vdf_alpha": np.where(constant, 0.0, alpha), "vdf_beta": np.where(constant, 1.0, beta)}

"""A scenario as tap-b must be given it."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from tabench import InputError, Scenario, plain_scenario
from tabench_tntp import renumbered, write_scenario

FLOWS = "flows.txt"
# tap-b connects a network with links of this cost and capacity, and prints no link with the latter.
ARTIFICIAL = 99_999.0
# Its two defaults that have a unit of flow in them.
_MIN_LINK_FLOW, _MIN_DERIVATIVE = 1e-14, 1e-6


def flow_scale(scenario: Scenario) -> float:
    """Return tap-b's units of flow in one vehicle, so that its six decimals lose no digit.

    A power of two leaves the rounding of every operation as it was.
    """
    return 2.0 ** (45 - math.frexp(scenario.demand.interzonal_total)[1])


def engine_scenario(scenario: Scenario) -> Scenario:
    """Return the same problem in tap-b's ids and units, or raise `InputError` if there is none."""
    network, scale = scenario.network, flow_scale(scenario)
    if scenario.costs.law != "bpr":
        raise InputError(f"tap-b has only BPR costs, not the {scenario.costs.law} law.")
    if network.preload.any():
        link = network.link_name(int(network.preload.argmax()))
        raise InputError(f"tap-b has no preloads, and {link} has one.")
    plain = renumbered(plain_scenario(scenario)).scenario
    capacity = network.capacity * scale
    capacity[capacity == ARTIFICIAL] = np.nextafter(ARTIFICIAL, np.inf)
    scaled = replace(plain.network, capacity=capacity, coordinates=None, attributes={})
    return replace(plain, network=scaled, demand=plain.demand.scaled(scale))


def write_inputs(given: Scenario, scale: float, folder: Path) -> dict[str, object]:
    """Write the network and trips, and return the parameters that go with them."""
    files = write_scenario(given, folder)
    return {
        "NETWORK FILE": files["net"].name,
        "TRIPS FILE": files["trips"].name,
        "FILE PATH": "./",
        "DATA PATH": "./",
        "FLOWS FILE": FLOWS,
        "MIN LINK FLOW": _MIN_LINK_FLOW * scale,
        "MIN DERIVATIVE": _MIN_DERIVATIVE / scale,
    }

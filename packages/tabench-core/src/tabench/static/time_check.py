"""Whether the link times in a user's file are those that the scenario gives their flows."""

from dataclasses import dataclass

import numpy as np

from tabench.arrays import Bools, Floats
from tabench.road.scenario import Scenario
from tabench.static.audit import half_unit

_ARITHMETIC = 1e-5  # Relative. Other programs keep parameters and times in single precision.
_UNITS = {
    60.0: "seconds against minutes, or minutes against hours",
    3600.0: "seconds against hours",
    100.0: "hundredths against whole units",
    1 / 0.6: "hundredths of an hour against minutes",
    36.0: "seconds against hundredths of an hour",
}
_CAUSES = "Check the cost law and its parameters, the capacities, the period and any preload."


@dataclass(frozen=True, eq=False)
class TimeCheck:
    """How one column of times compares with the scenario's."""

    column: str
    finding: str  # cost, time, factor, weights, free_flow or different
    detail: str
    alarming: bool
    theirs: Floats  # [link] NaN where the file has none.
    ours: Floats  # [link] Cost or time, whichever is nearer.
    differs: Bools  # [link] Beyond the rounding of both flows and times.


def check_times(
    scenario: Scenario, flows: Floats, slack: Floats, column: str, theirs: Floats
) -> TimeCheck:
    """Compare times [link of `network.roads`] with those at `flows`, known to within `slack`."""
    roads, weights = scenario.network.roads, scenario.costs
    known = np.isfinite(theirs)
    digits = half_unit(np.abs(theirs[known]), range(10), range(3, 8))
    margin = np.zeros(theirs.size)
    margin[known] = digits + _ARITHMETIC * np.abs(theirs[known])
    # [least, expected, most; link]
    cost = np.array([scenario.link_cost(flows + k * slack)[: theirs.size] for k in (-1, 0, 1)])
    fixed = weights.toll_weight * roads.toll + weights.distance_weight * roads.length
    time = cost - fixed
    margin += 1e-12 * fixed

    def outside(ours: Floats) -> Bools:
        return np.asarray((theirs + margin < ours[0]) | (theirs - margin > ours[2]))

    ours = min(cost, time, key=lambda ours: np.count_nonzero(outside(ours)))
    differs = outside(ours)

    def found(finding: str, detail: str, *, alarming: bool = True) -> TimeCheck:
        text = f"The file's {column} {detail}"
        return TimeCheck(column, finding, text, alarming, theirs, ours[1], differs)

    if not differs.any():
        if ours is cost:
            what = "generalised costs" if fixed.any() else "link times"
            return found("cost", f"agrees with the scenario's {what}.", alarming=False)
        return found(
            "time",
            "agrees with the scenario's times, but leaves out its toll and distance costs. "
            "The gap assumes that your software added them when it chose routes.",
            alarming="cost" in column,
        )
    if not outside(np.tile(roads.free_flow_time, (3, 1))).any():
        detail = "holds free-flow times, so it says nothing about the cost function."
        return found("free_flow", detail, alarming=False)
    for each in (cost, time):
        if (factor := _factor(theirs[known], margin[known], each[:, known])) is not None:
            return found("factor", _factor_detail(factor))
    priced = np.column_stack([roads.toll, roads.length])
    fit = _weights(
        theirs[known] - time[1, known], priced[known], (margin + time[2] - time[0])[known]
    )
    if fit is not None:
        return found(
            "weights",
            f"is the scenario's time with toll_weight={fit[0]:.3g} and distance_weight="
            f"{fit[1]:.3g}, but the scenario has {weights.toll_weight:g} and "
            f"{weights.distance_weight:g}. Its weights are probably wrong, and so is the gap.",
        )
    count = f"{np.count_nonzero(differs):,} of {np.count_nonzero(known):,} links"
    if np.ptp(theirs[known]) == 0 and np.count_nonzero(known) > 2:
        return found("different", f"is {theirs[known][0]:g} on every link, so it is not a time.")
    apart = np.abs(theirs - ours[1])[differs] / np.maximum(np.abs(theirs), ours[1])[differs]
    return found(
        "different",
        f"differs from the scenario's beyond rounding on {count}, typically by "
        f"{100 * np.median(apart):.2g}%. The scenario's cost function is probably not the one "
        f"that your software used, and then the gap means little. {_CAUSES}",
    )


def _factor(theirs: Floats, margin: Floats, ours: Floats) -> float | None:
    """Return the one number that turns our times into theirs, if there is one."""
    free = ours[0] <= 0
    if np.count_nonzero(~free) < 2 or (theirs > margin)[ours[2] <= 0].any():
        return None
    least = ((theirs - margin)[~free] / ours[2, ~free]).max()
    most = ((theirs + margin)[~free] / ours[0, ~free]).min()
    if not 0 < least <= most:
        return None
    usual = (k for unit in _UNITS for k in (unit, 1 / unit) if least <= k <= most)
    return next(usual, float(least + most) / 2)


def _factor_detail(factor: float) -> str:
    units = [text for unit, text in _UNITS.items() if factor in (unit, 1 / unit)]
    return (
        f"is {factor:.5g} times the scenario's on every link, which suggests other units"
        f"{''.join(f' ({text})' for text in units)}. The relative gap is the same in any unit, "
        "provided that toll and distance weights are in that of the times."
    )


def _weights(extra: Floats, priced: Floats, margin: Floats) -> Floats | None:
    """Return the weights of toll and length that explain `extra` [link], if any do."""
    scale = 1 / np.maximum(margin, 1e-12)
    fit: Floats = np.linalg.lstsq(priced * scale[:, None], extra * scale)[0].astype(np.float64)
    fit[(np.abs(priced * fit) <= margin[:, None]).all(axis=0)] = 0
    # A difference that barely shows would fit many weights.
    explains = (np.abs(extra - priced @ fit) <= 2 * margin).all() and (extra > 10 * margin).any()
    return fit if explains and fit.min() >= 0 and fit.any() and extra.size > 2 else None

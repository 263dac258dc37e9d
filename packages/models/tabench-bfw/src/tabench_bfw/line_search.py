"""The step that minimises the objective on a segment: Newton's method inside a bracket."""

from tabench import Floats, bare_kernel, price

# Newton's method squares the error, so the step after one this close is exact to about 1e-5.
_CLOSE = 5e-3


@bare_kernel
def step_towards(
    table: Floats, flows: Floats, target: Floats, costs: Floats, slopes: Floats
) -> float:
    """Move `flows` to the best point on the way to `target`, and return the step, from 0 to 1."""
    descent = curvature = 0.0
    for link in range(flows.size):
        change = target[link] - flows[link]
        descent += costs[link] * change
        curvature += slopes[link] * change * change
    if descent >= 0:
        return 0.0

    step, derivative, last_move = 0.0, descent, 2.0
    low, high = 0.0, 2.0  # `high` is above 1 until a step overshoots.
    for _ in range(100):
        trial = min(step - derivative / curvature, 1.0)
        # On a steep power Newton creeps back from an overshoot, and halving is quicker.
        if not low < trial < high or (high <= 1 and abs(trial - step) > 0.5 * last_move):
            trial = 0.5 * (low + min(high, 1.0))
        # Close is relative to both ends, since a link that empties there can have a huge slope.
        elif abs(trial - step) <= _CLOSE * min(step, 1 - step):
            step = trial
            break
        step, last_move, derivative, curvature = trial, abs(trial - step), descent, 0.0
        for link in range(flows.size):
            change = target[link] - flows[link]
            if change != 0:
                cost, slope = price(table, link, flows[link] + step * change)
                derivative += (cost - costs[link]) * change
                curvature += slope * change * change
        if derivative == 0 or (derivative < 0 and step == 1):
            break
        low, high = (step, high) if derivative < 0 else (low, step)

    for link in range(flows.size):
        flows[link] += step * (target[link] - flows[link])
    return step

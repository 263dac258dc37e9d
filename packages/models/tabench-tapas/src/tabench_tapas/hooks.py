"""`itapas` is the reference solver."""

from __future__ import annotations

import tabench


@tabench.hookimpl
def tabench_reference_solver() -> tabench.TrafficAssignmentModel:
    """Return the solver for scenarios with no published solution."""
    from tabench_tapas.models import ITapas

    return ITapas()

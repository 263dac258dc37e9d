"""The model contract around a plain function."""

from collections.abc import Callable, Generator
from typing import Any

from pydantic import Field

from tabench.contracts.budget import Budget
from tabench.contracts.model import Capabilities, TrafficAssignmentModel
from tabench.contracts.rng import RngBundle
from tabench.contracts.trace import ResultBundle, Trace


class CallableAdapter(TrafficAssignmentModel):
    """Run `function(problem, rng)`, which returns one solution or yields one for each iteration."""

    capabilities = Capabilities(paradigm="static_ue", converges=False)

    function: Callable[[Any, RngBundle], object] = Field(exclude=True)
    name: str = Field(min_length=1, exclude=True)
    declared: Capabilities = Field(exclude=True)

    def __init__(
        self,
        function: Callable[[Any, RngBundle], object],
        name: str | None = None,
        capabilities: Capabilities | None = None,
    ) -> None:
        fields = {
            "function": function,
            "name": name or getattr(function, "__name__", type(function).__name__),
            "declared": capabilities or self.capabilities,
        }
        super().__init__(**fields)

    def declaration(self) -> Capabilities:
        """Return the capabilities that were given, by default those of a UE heuristic."""
        return self.declared

    def own_name(self) -> str:
        """Return the name that was given."""
        return self.name

    def solve(self, scenario: Any, budget: Budget, rng: RngBundle, trace: Trace) -> ResultBundle:
        """Record what the function returns or yields."""
        result = self.function(scenario, rng)
        if not isinstance(result, Generator):
            trace.record(result)
            return trace.result()
        for _, output in zip(trace.iterations(), result, strict=False):
            trace.record(output)
        return trace.result()

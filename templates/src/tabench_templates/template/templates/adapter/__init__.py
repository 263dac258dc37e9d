"""The model {{ cookiecutter.name }}, which runs an outside program."""

import json
from pathlib import Path

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    CostConfig,
    LinkFlows,
    ResultBundle,
    Scenario,
    SubprocessAdapter,
    Trace,
    Workspace,
)

ENGINE = Path(__file__).with_name("engine.py")


class Adapter(SubprocessAdapter):
    """Run the example engine, and hand its link flows to the harness."""

    capabilities = Capabilities(paradigm="static_ue", deterministic=True)
    engine_name = "{{ cookiecutter.name }}"
    # The engine is a Python script of this distribution. For a binary, set `program` instead.
    distribution = "{{ cookiecutter.distribution }}"

    sweeps: int = Field(default=1000, ge=1, description="The most iterations that the engine does.")

    def obstacle(self, scenario: Scenario) -> str | None:
        """Refuse what the engine would silently solve as another problem."""
        if scenario.costs != CostConfig() or scenario.network.preload.any():
            return "the engine knows only BPR times, without tolls, distances or preloads."
        return None

    def solve_in(
        self, workspace: Workspace, scenario: Scenario, budget: Budget, trace: Trace
    ) -> ResultBundle:
        """Write the engine's input, run it, and record what it wrote."""
        network, demand = scenario.network, scenario.demand
        limits = (self.sweeps, budget.iterations, budget.sp_calls)
        sweeps = max(1, int(min(limit for limit in limits if limit)))
        columns = ("tail", "head", "through", "free_flow_time", "capacity", "alpha", "beta")
        job = {name: getattr(network, name).tolist() for name in columns} | {
            "origin": network.zone_nodes[demand.origin].tolist(),
            "destination": network.zone_nodes[demand.destination].tolist(),
            "trips": demand.interzonal.tolist(),
            "sweeps": sweeps,
        }
        (workspace.folder / "job.json").write_text(json.dumps(job))

        workspace.run([self.executable(), ENGINE, "job.json", "flows.txt"])

        flows = np.loadtxt(workspace.output("flows.txt"), ndmin=1)
        trace.declare(iterations=sweeps, sp_calls=sweeps, engine_evals=1)
        trace.record(LinkFlows(flows))
        return trace.result()

"""tap-b as a model. The user builds it, and names the binary in TABENCH_TAPB."""

import math

from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    InputError,
    ResultBundle,
    Scenario,
    SubprocessAdapter,
    Trace,
    Workspace,
    thread_count,
)

from tabench_tapb.inputs import FLOWS, engine_scenario, flow_scale, write_inputs
from tabench_tapb.outputs import read_flows, read_progress

MAX_ITERATIONS = 20_000  # Its lines of progress must fit in the workspace's log.


class TapB(SubprocessAdapter):
    """Algorithm B as implemented in C by tap-b, which TABENCH_TAPB names."""

    capabilities = Capabilities(
        paradigm="static_ue", also_solves=("static_so",), provides_gap=True, seedable=False
    )
    citations = ("tap-b. https://github.com/spartalab/tap-b",)
    engine_name = "tap-b"
    variable = "TABENCH_TAPB"
    install_hint = "Build https://github.com/spartalab/tap-b, and set TABENCH_TAPB to its bin/tap."

    time_share: float = Field(
        default=0.5,
        gt=0,
        le=1,
        description="The share of the seconds left that tap-b gets on its own clock, which "
        "leaves out its set-up and its gap computations.",
    )

    def obstacle(self, scenario: Scenario) -> str | None:
        """Say what tap-b's input cannot hold."""
        try:
            engine_scenario(scenario)
        except InputError as error:
            return error.cause
        return None

    def solve_in(
        self, workspace: Workspace, scenario: Scenario, budget: Budget, trace: Trace
    ) -> ResultBundle:
        """Run tap-b once, and record its last flows."""
        given = engine_scenario(scenario)
        # It sweeps once to start, and once in each iteration for its gap.
        sweeps = math.floor(budget.sp_calls) if budget.sp_calls else math.inf
        settings = write_inputs(given, flow_scale(scenario), workspace.folder) | {
            # Its gap is TSTT / SPTT - 1, which is never below ours.
            "CONVERGENCE GAP": budget.target_gap or 0,
            "MAX ITERATIONS": min(budget.iterations or math.inf, sweeps - 1, MAX_ITERATIONS),
            "MAX RUN TIME": self.time_share * workspace.seconds_left(),
            "NUMBER OF THREADS": thread_count(),
        }
        text = "".join(f"<{tag}> {value}\n" for tag, value in settings.items())
        (workspace.folder / "parameters.txt").write_text(text)

        log = workspace.run([self.executable(), "parameters.txt"])

        flows = read_flows(workspace, workspace.output(FLOWS), given) / flow_scale(scenario)
        start, history = read_progress(workspace)
        last = history[-1] if history else {"seconds": start, "gap": None}
        trace.declare(iterations=len(history), sp_calls=len(history) + 1, engine_evals=1)
        trace.record(flows, gap=last["gap"])
        return trace.result(
            engine_seconds=last["seconds"],
            initialisation_seconds=start,
            history=history,
            threads=1 if "serial build" in log else thread_count(),
        )

"""AequilibraE's equilibrium assignment as a model."""

import json
import math
import site
import time
from pathlib import Path
from typing import Literal

import numpy as np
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

from tabench_aequilibrae.inputs import engine_arrays

_CHILD = Path(__file__).with_name("child.py")


class Aequilibrae(SubprocessAdapter):
    """AequilibraE's link-based equilibrium algorithms."""

    capabilities = Capabilities(
        paradigm="static_ue", also_solves=("static_so",), provides_gap=True, seedable=False
    )
    citations = ("AequilibraE Developers. AequilibraE. https://www.aequilibrae.com",)
    engine_name = "AequilibraE"
    distribution = "aequilibrae"
    install_hint = "Install it with: pip install 'aequilibrae>=2,<3'"

    algorithm: Literal["bfw", "cfw", "fw", "msa"] = Field(
        default="bfw", description="Biconjugate, conjugate or plain Frank-Wolfe, or averaging."
    )

    def unavailable(self) -> str | None:
        """Say that AequilibraE is missing, or has another interface than version 2."""
        if missing := super().unavailable():
            return missing
        version = self.engine().version
        wrong = f"AequilibraE is at version {version}, and 2 is needed. {self.install_hint}"
        return None if version.startswith("2.") else wrong

    def obstacle(self, scenario: Scenario) -> str | None:
        """Say which costs AequilibraE cannot represent."""
        try:
            engine_arrays(scenario)
        except InputError as error:
            return error.cause
        return None

    def solve_in(
        self, workspace: Workspace, scenario: Scenario, budget: Budget, trace: Trace
    ) -> ResultBundle:
        """Run one assignment, and record its last flows."""
        folder = workspace.folder
        np.savez(folder / "input.npz", allow_pickle=False, **engine_arrays(scenario))
        limits = (budget.iterations, budget.sp_calls)  # An iteration is one sweep.
        settings = {
            "law": scenario.costs.law,
            "algorithm": self.algorithm,
            "iterations": max(math.floor(min(filter(None, limits), default=2**31)), 1),
            "gap": budget.target_gap or 0.0,
            "threads": thread_count(),
            # The rest is for its results and its exit, on a machine that may be busy.
            "finish_by": time.time() + 0.9 * workspace.seconds_left() - 0.5,
        }
        (folder / "settings.json").write_text(json.dumps(settings))
        env = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "MPLCONFIGDIR"), str(folder))
        env |= {"PYTHONUSERBASE": site.getuserbase(), "PROJ_NETWORK": "OFF"}

        workspace.run([self.executable(), "-B", "-P", _CHILD], env | {"AEQ_SHOW_PROGRESS": "FALSE"})

        report = json.loads(workspace.output("report.json").read_bytes())
        if lost := report.pop("unassigned"):
            raise workspace.failure(f"AequilibraE left {lost:g} trips unassigned.")
        # Links that were not handed over have no flow, and those that were added come last.
        flows, costs = np.load(workspace.output("links.npy"))[:, : scenario.network.n_links]
        ours = scenario.link_cost(flows)
        if (differs := np.abs(costs - ours) > 1e-9 * (ours + ours.mean())).any():
            link = int(differs.argmax())
            raise workspace.failure(
                f"AequilibraE priced {scenario.network.link_name(link)} at {costs[link]:.10g}, "
                f"but it costs {ours[link]:.10g}."
            )
        last = report["history"][-1]
        trace.declare(iterations=last["iteration"], sp_calls=last["iteration"], engine_evals=1)
        trace.record(flows, gap=last["gap"])
        return trace.result(**report)

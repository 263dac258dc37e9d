"""States that a model keeps beside its solutions."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from tabench import Budget, Capabilities, LinkFlows, TrafficAssignmentModel, run_experiment
from tabench.contracts import states


class Keeper(TrafficAssignmentModel):
    capabilities = Capabilities(paradigm="static_ue")
    growth: int = 0

    def own_name(self):
        return "keeper"

    def solve(self, scenario, budget, rng, trace):
        vector = np.zeros(2)
        for k in trace.iterations():
            vector += [1, 2]
            trace.record(LinkFlows([4, 2, 2, 2, 4]))
            trace.keep(square=k * k, vector=np.append(vector, [0] * self.growth * k))
        return trace.result()


def run(out, model, **options):
    return run_experiment("braess", model, Budget(iterations=40), out=out, **options).runs[0]


@pytest.mark.parametrize("in_process", [True, False])
def test_every_state_is_copied_and_stored(tmp_path, in_process):
    folder = run(tmp_path, Keeper(), in_process=in_process)["folder"]

    assert pq.read_table(Path(folder, "states.parquet")).to_pylist() == [
        {"iterations": k, "square": k * k, "vector": [k, 2 * k]} for k in range(1, 41)
    ]


def test_states_past_the_limit_are_counted_and_the_run_goes_on(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(states, "MAX_STATE_BYTES", 10 * 4 * 8)

    result = run(tmp_path, Keeper(), in_process=True)

    table = pq.read_table(Path(result["folder"], "states.parquet"))
    assert (result["iterations"], len(table), table.schema.metadata[b"dropped"]) == (40, 10, b"30")
    assert "the first 10 states" in caplog.text


def test_a_state_of_another_shape_fails_the_run(tmp_path):
    result = run(tmp_path, Keeper(growth=1), in_process=True)

    assert result["status"] == "failed"
    assert "shapes" in result["reason"]

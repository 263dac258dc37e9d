"""The Arrow forms of results: the checkpoints of one run, and the one table of many."""

import io
from collections.abc import Iterable, Sequence

import pyarrow as pa
from pyarrow import json as arrow_json
from pydantic_core import to_json

from tabench.harness.records import Record

_TEXT, _COUNT, _NUMBER, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()

_LABELS = {
    **dict.fromkeys(
        ("run", "scenario", "scenario_hash", "task", "levels", "model", "track"), _TEXT
    ),
    "macrorep": _COUNT,
}
# Each of a task's metrics adds a column of float64 to these.
_OF_CHECKPOINTS = {
    **{"iterations": _COUNT, "sp_calls": _NUMBER, "engine_evals": _COUNT},
    **dict.fromkeys(("wall_seconds", "calibrated_time", "self_gap"), _NUMBER),
    **{"honest": _FLAG, "final": _FLAG, "evidence": _TEXT, "reason": _TEXT},
}
_OF_RUNS = {
    **dict.fromkeys(("contest", "ranking", "status", "run_reason", "stop", "warm_start"), _TEXT),
    **dict.fromkeys(("seed", "threads", "budget_iterations", "budget_engine_evals"), _COUNT),
    **dict.fromkeys(("budget_sp_calls", "budget_seconds", "budget_target_gap"), _NUMBER),
    **dict.fromkeys(("declared", "unmeasured", "unenforced"), _TEXT),
    **dict.fromkeys(("run_honest", "seedable", "common_random_numbers"), _FLAG),
    **dict.fromkeys(("training_seconds", "training_sp_calls"), _NUMBER),
    **dict.fromkeys(("post_mean", "post_standard_error"), _NUMBER),
}


def checkpoint_schema(metrics: Iterable[str], *, labelled: bool) -> pa.Schema:
    """Return the columns of checkpoints, with all the labels of their run or only its name."""
    labels = _LABELS if labelled else {"run": _TEXT}
    return pa.schema(labels | _OF_CHECKPOINTS | dict.fromkeys(metrics, _NUMBER))


def from_rows(rows: Sequence[Record], schema: pa.Schema) -> pa.Table:
    """Return rows as a table. `Table.from_pylist` would import pandas, where that is installed."""
    text = b"\n".join(map(to_json, rows or [{}]))
    reading = arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1)
    parsing = arrow_json.ParseOptions(schema, unexpected_field_behavior="ignore")
    return arrow_json.read_json(io.BytesIO(text), reading, parsing).slice(0, len(rows))


def metric_names(runs: Iterable[Record]) -> list[str]:
    """Return the metrics of all these runs, in the order of the first of each task by name."""
    by_task = {run["task"]: run["metrics"] for run in runs}
    return list(dict.fromkeys(name for task in sorted(by_task) for name in by_task[task]))


def joined(runs: Sequence[Record], checkpoints: Sequence[pa.Table]) -> pa.Table:
    """Return every checkpoint beside the facts of its run. A run with none gets one empty row."""
    import pyarrow.compute as pc

    bare = [{"run": run["run"], "final": True} for run in runs if run["iterations"] is None]
    schema = checkpoint_schema(metric_names(runs), labelled=False)
    points = pa.concat_tables([from_rows(bare, schema), *checkpoints], promote_options="default")
    facts = from_rows([_flat(run) for run in runs], pa.schema(_LABELS | _OF_RUNS))
    place = pc.index_in(points["run"], facts["run"].combine_chunks())
    order = pc.sort_indices(place)  # A stable sort.
    facts, points = facts.take(place.take(order)), points.combine_chunks().take(order)
    columns = {name: facts[name] for name in _LABELS} | {n: points[n] for n in schema.names}
    return pa.Table.from_pydict(columns | {name: facts[name] for name in _OF_RUNS})


def _flat(run: Record) -> Record:
    return {
        **run,
        **{f"budget_{axis}": limit for axis, limit in run["budget"].items()},
        **{f"post_{name}": value for name, value in (run["post_evaluation"] or {}).items()},
        **{name: ",".join(run[name]) for name in ("declared", "unmeasured", "unenforced")},
        "run_reason": run["reason"],
        "run_honest": run["honest"],
    }

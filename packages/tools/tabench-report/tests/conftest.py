import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture(scope="session")
def store():
    """Write a run of a task and model that no plugin provides, as docs/results.md defines one."""

    def write(out, model, scenario, gaps, work=None, *, manifest=None, proofs=None, **changes):
        work = work or list(range(1, len(gaps) + 1))
        limits = dict.fromkeys(("sp_calls", "engine_evals", "seconds", "target_gap"))
        result = {
            **{"scenario": scenario, "scenario_hash": scenario.encode().hex(), "model": model},
            **{"task": "made-up", "levels": "all", "track": "deterministic", "ranking": "gap"},
            **{"macrorep": 0, "seed": 0, "threads": 1, "status": "ok", "stop": "model"},
            **{"seedable": True, "common_random_numbers": True, "evidence": "witnessed"},
            **dict.fromkeys(("warm_start", "training_seconds", "training_sp_calls", "honest")),
            **dict.fromkeys(("post_evaluation", "reason", "engine_evals")),
            **dict.fromkeys(("iterations", "sp_calls", "wall_seconds"), work[-1] if gaps else None),
            **{"declared": [], "unmeasured": ["engine_evals"], "unenforced": []},
            "metrics": {"gap": gaps[-1] if gaps else None},
            **changes,
            "budget": limits | changes.get("budget", {"iterations": 100}),
        }
        terms = ("scenario", "task", "levels", "track", "budget", "seed", "warm_start")
        result["contest"] = json.dumps([result[term] for term in terms])
        out.mkdir(exist_ok=True)
        result["run"] = f"run-{len(list(out.iterdir()))}"
        (folder := out / result["run"]).mkdir()
        whole = {
            **{"format_version": 1, "finished": "2000", "code": {"model": "", "harness": ""}},
            **{"citations": [], "capabilities": {"trained_on": None}, "result": result},
            "scenario": {"name": scenario, "hash": result["scenario_hash"], "source": "absent"},
            "task": {"name": result["task"]},
            **(manifest or {}),
        }
        (folder / "manifest.json").write_text(json.dumps(whole))
        n, real = len(gaps), pa.float64()
        columns = {
            "run": pa.array([result["run"]] * n, pa.string()),
            "iterations": pa.array(work, pa.int64()),
            "engine_evals": pa.nulls(n, pa.int64()),
            **dict.fromkeys(("sp_calls", "wall_seconds", "calibrated_time"), pa.array(work, real)),
            "self_gap": pa.array([0.0] * n, real),  # Every model claims to be perfect.
            **dict.fromkeys(("honest", "final"), pa.array([False] * n, pa.bool_())),
            "evidence": pa.array(proofs or [None] * n, pa.string()),
            "reason": pa.nulls(n, pa.string()),
            "gap": pa.array(gaps, real),
        }
        pq.write_table(pa.table(columns), folder / "checkpoints.parquet")

    return write

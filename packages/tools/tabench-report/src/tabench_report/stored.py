"""The data of a report as strict JSON, with infinity written as the string "inf"."""

import json
import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from tabench_report import bootstrap
from tabench_report.boards import Board
from tabench_report.charts import MOST_KNOTS, QUANTILE_BAND, Chart
from tabench_report.ranking import Ranking
from tabench_report.runs import Record


def board_record(board: Board, ranking: Ranking, charts: Sequence[Chart]) -> Record:
    """Return a board's terms, standings and curves."""
    packages = {pair for run in board.runs for pair in run.manifest.get("packages", {}).items()}
    return {
        **{name: getattr(board, name) for name in ("title", "task", "track", "metric", "seed")},
        "beta": board.options.beta,
        "packages": sorted(f"{name} {number}" for name, number in packages),
        "problems": [
            {
                **{key: problem.sample.result[key] for key in ("scenario", "scenario_hash")},
                **{key: problem.sample.result[key] for key in ("contest", "budget")},
                "floor": board.floor(problem.sample),
                "ranked": problem in board.shared,
                "runs": {model: len(runs) for model, runs in problem.runs.items()},
            }
            for problem in board.problems
        ],
        "rankings": [
            {"axis": axis, "target": target, "standings": ranking.standings(axis, target)}
            for axis in board.measured
            for target in board.targets
        ],
        "charts": charts,
    }


def profiles_json(boards: Sequence[Record]) -> str:
    """Return the text of profiles.json."""
    rules = {
        "infinity": "inf",
        "crossing": "the first checkpoint strictly below the target",
        "quantile": "the order statistic ceil(beta * M)",
        "quantile_band": QUANTILE_BAND,
        "most_knots": MOST_KNOTS,
        "bootstrap": {
            "method": "percentile, over whole runs, paired by macroreplication",
            "confidence": bootstrap.CONFIDENCE,
            "resamples": {"scalars": bootstrap.FOR_SCALARS, "bands": bootstrap.FOR_BANDS},
        },
    }
    made_by = f"tabench-report {version('tabench-report')}"
    return to_json({"format_version": 1, "made_by": made_by, "rules": rules, "boards": boards})


def to_json(value: object, digits: int | None = None) -> str:
    """Return JSON that is also safe within a script element. `digits` rounds the arrays."""
    text = json.dumps(_plain(value, digits), allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _plain(value: Any, digits: int | None) -> Any:
    if isinstance(value, np.ndarray):
        whole = np.isfinite(value)
        if digits:
            size = np.abs(np.where(whole & (value != 0), value, 1.0)).clip(1e-100, 1e100)
            scale = 10.0 ** (digits - 1 - np.floor(np.log10(size))).clip(0)
            value = np.rint(value * scale) / scale
        return value.tolist() if whole.all() else _plain(value.tolist(), None)
    if isinstance(value, float):
        return str(value) if math.isinf(value) else value
    if isinstance(value, list | tuple):
        return [_plain(item, digits) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item, digits) for key, item in value.items()}
    return _plain(vars(value), digits) if hasattr(value, "__dataclass_fields__") else value

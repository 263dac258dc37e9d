"""A city of 400,000 links and 5,000 zones, and a tenth of it: written, read, solved and certified.

python benchmarks/big_city.py [--tenth] [--destinations N]
"""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from commands import watch
from common import print_heading, print_row
from tabench import cache_dir

LINKS, ZONES, GAP = 400_000, 5_000, 1e-6
STOP_AT_MEGABYTES = 17_000


def steps(spec: str, folder: Path) -> dict[str, tuple[float, float]]:
    """Return the seconds and peak megabytes of each step, starting with no reference solution."""
    cache, figures = folder / "cache", {}
    shutil.copytree(cache_dir(), cache, ignore=shutil.ignore_patterns("data", "references"))

    def tabench(step: str, command: str) -> str:
        words = ["-m", "tabench", *shlex.split(command)]
        figures[step] = watch(words, folder, cache, STOP_AT_MEGABYTES)
        print(
            f"{spec}: {step}, {figures[step][0]:.1f} s, {figures[step][1]:.0f} MB", file=sys.stderr
        )
        return (folder / "stdout").read_text()

    def certified(step: str, command: str, evidence: str) -> dict[str, Any]:
        printed = json.loads(tabench(step, f"{command} --scenario town --json"))
        run = printed[0] if isinstance(printed, list) else printed
        if run["evidence"] != evidence or run["metrics"]["relative_gap"] > GAP:
            raise SystemExit(f"{spec} is not certified to {GAP:g}: {run}")
        return run

    tabench("Generate and write as GMNS", f"convert {shlex.quote(spec)} town --to gmns")
    tabench("Read and describe", "describe town")
    solve = f"run --model itapas --iterations 200 --target-gap {GAP}"
    certified("First run, with the reference solve", f"{solve} --out first", "witnessed")
    run = certified("Later run", f"{solve} --out later", "witnessed")
    figures["Of that, `itapas` itself"] = run["wall_seconds"], figures["Later run"][1]
    stored = shlex.quote(run["folder"])
    certified("Certify link flows", f"certify {stored}/link_flows.csv", "bounded")
    certified("Certify the run folder", f"certify {stored}", "witnessed")
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenth", action="store_true", help="Leave out the full size.")
    parser.add_argument("--destinations", type=int, default=1000, help="5000 fills the table.")
    options = parser.parse_args()
    sizes = []
    for part in (10,) if options.tenth else (10, 1):
        factors = f"links={LINKS // part},zones={ZONES // part},destinations={options.destinations}"
        with tempfile.TemporaryDirectory() as name:
            sizes.append(steps(f"city[{factors}]", Path(name)))
    columns = ("Tenth, s", "Tenth, MB", "Full, s", "Full, MB", "Growth in time", "In memory")
    print_heading("Step", *columns[: 2 if options.tenth else None])
    for step, small in sizes[0].items():
        full = () if options.tenth else sizes[1][step]
        print_row(step, (*small, *full, *(b / a for a, b in zip(small, full, strict=False))))

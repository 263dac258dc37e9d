"""Whole commands: wall time, and the peak memory of all their processes together.

python benchmarks/commands.py
"""

import os
import shlex
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from common import print_heading, print_row
from tabench import cache_dir

COMMANDS = (
    ("--help", 5),
    ("list", 5),
    ("run --scenario braess --model bfw", 3),
    ("run", 2),
    ("describe philadelphia", 3),
    ("run --scenario philadelphia --model bfw --iterations 200", 1),
    ("run --scenario philadelphia --model itapas --target-gap 1e-12", 1),
)
MAIN_JOB = (
    "run --scenario siouxfalls,chicagosketch,philadelphia --model aon,msa,fw,cfw,bfw "
    "--iterations 200 --out results"
)


def measure(command: str, cache: Path) -> tuple[float, float]:
    """Run `tabench COMMAND` in an empty folder. Return its seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        return watch(["-m", "tabench", *shlex.split(command)], Path(folder), cache)


def watch(
    arguments: list[str], folder: Path, cache: Path, most_megabytes: float = float("inf")
) -> tuple[float, float]:
    """Run Python, with its output in `stdout` and `stderr` of the folder. Return as `measure`."""
    environment, peak = os.environ | {"TABENCH_CACHE": str(cache)}, 0.0
    with (folder / "stdout").open("w") as out, (folder / "stderr").open("w") as err:
        started, words = time.perf_counter(), [sys.executable, *arguments]
        process = psutil.Popen(words, cwd=folder, env=environment, stdout=out, stderr=err)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family) / 1e6)
            if peak > most_megabytes:
                for member in family:
                    member.kill()
        time.sleep(min(0.1, 0.01 + (time.perf_counter() - started) / 500))  # Looking costs CPU.
    seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(
            f"{shlex.join(arguments)} ended with status {process.returncode}, "
            f"having used {peak:,.0f} MB\n{(folder / 'stderr').read_text()}"
        )
    return seconds, peak


if __name__ == "__main__":
    print_heading("`tabench ...`", "Seconds", "Peak memory, MB")
    with tempfile.TemporaryDirectory() as fresh:
        cache = Path(fresh) / "cache"
        skipped = shutil.ignore_patterns("kernels", "references")
        shutil.copytree(cache_dir(), cache, ignore=skipped)
        print_row("`run`, compiling every solver", measure("run", cache))
        print_row("The main job, solving Philadelphia's reference", measure(MAIN_JOB, cache))
        print_row("The main job again", measure(MAIN_JOB, cache))
        for command, repeats in COMMANDS:
            print_row(f"`{command}`", min(measure(command, cache) for _ in range(repeats)))

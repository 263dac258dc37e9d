"""What the harness itself costs: `python benchmarks/harness.py [overhead|scoring|loading|large]`.

Targets: under 10 ms a run with flat memory, under 15% for scoring, 10,000 runs loaded in 5 s, and
200 iterations on Philadelphia within 1 GB. Run it on an idle machine.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil
from tabench import (
    Budget,
    CallableAdapter,
    Capabilities,
    load_manifests,
    load_model,
    load_results,
    run_experiment,
)

RANDOM = Capabilities(paradigm="static_ue", deterministic=False)
# As the harness writes its checkpoints.
PARQUET = dict.fromkeys(("use_dictionary", "write_statistics", "store_schema"), False) | {
    "compression": "none"
}


def overhead(folder: Path, runs: int = 2000) -> None:
    """Time stored runs of a model that does nothing, and follow the memory of all processes."""
    instant = CallableAdapter(lambda scenario, rng: [4, 2, 2, 2, 4], "instant", RANDOM)
    run_experiment("braess", instant, macroreps=1)
    with _memory(psutil.Process(), every=0.25) as megabytes:
        started = time.perf_counter()
        run_experiment("braess", instant, macroreps=runs, out=folder / "braess")
        seconds = time.perf_counter() - started
    quarters = [megabytes[len(megabytes) * n // 4 - 1] for n in (1, 2, 3, 4)]
    print(f"braess: {1e3 * seconds / runs:.1f} ms a run over {runs} runs")
    print("  memory after each quarter:", ", ".join(f"{size:.0f} MB" for size in quarters))

    started = time.perf_counter()
    run_experiment("braess", instant, macroreps=runs, out=folder / "braess")
    print(f"  resuming: {1e3 * (time.perf_counter() - started) / runs:.1f} ms a run")

    # Link flows without a witness cost a linear programme on a network of this size.
    [solved] = run_experiment("siouxfalls", "bfw", out=folder / "solved").runs
    lines = Path(solved["folder"], "link_flows.csv").read_text().splitlines()[1:]
    flows = [float(line.split(",")[3]) for line in lines]
    given = CallableAdapter(lambda scenario, rng: flows, "instant", RANDOM)
    started = time.perf_counter()
    run_experiment("siouxfalls", given, macroreps=30, out=folder / "siouxfalls")
    print(f"siouxfalls: {1e3 * (time.perf_counter() - started) / 30:.1f} ms a run, with its LP")


def scoring(folder: Path, names: str = "siouxfalls,chicagosketch") -> None:
    """Compare the time from one stored run of bfw to the next with the time on its own clock."""

    class Repeated(type(load_model("bfw"))):  # type: ignore[misc]
        capabilities = RANDOM  # So that it is run several times.

    for name in names.split(","):
        run_experiment(name, Repeated(), Budget(iterations=1000), macroreps=4, out=folder / name)
        manifests = load_manifests(folder / name)
        ends = [datetime.fromisoformat(manifest["finished"]).timestamp() for manifest in manifests]
        clocks = [manifest["result"]["wall_seconds"] for manifest in manifests[1:]]
        added = median(b - a - own for (a, b), own in zip(pairwise(ends), clocks, strict=True))
        own = median(clocks)
        print(f"{name}: the harness adds {added:.3f} s to {own:.3f} s, or {added / own:.1%}")


def loading(folder: Path, runs: int = 10_000) -> None:
    """Load copies of a 200-iteration run of bfw."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    [run] = run_experiment("braess", "bfw", out=folder / "one").runs
    manifest = json.loads(Path(run["folder"], "manifest.json").read_text())
    checkpoints = pq.read_table(Path(run["folder"], "checkpoints.parquet"))
    for number in range(runs):
        name = manifest["result"]["run"] = f"run{number}"
        (copy := folder / "many" / name).mkdir(parents=True)
        (copy / "manifest.json").write_text(json.dumps(manifest, indent=1))
        renamed = checkpoints.set_column(0, "run", pa.repeat(name, len(checkpoints)))
        pq.write_table(renamed, copy / "checkpoints.parquet", **PARQUET)
    started = time.perf_counter()
    rows = load_results(folder / "many").num_rows
    print(f"{runs} runs, {rows} checkpoints: loaded in {time.perf_counter() - started:.2f} s")


def large(folder: Path, name: str = "philadelphia") -> None:
    """Follow the memory of a whole command."""
    options = f"run --scenario {name} --model bfw --iterations 200 --out".split()
    started = time.perf_counter()
    with (
        subprocess.Popen([sys.executable, "-m", "tabench", *options, folder]) as command,
        _memory(psutil.Process(command.pid), every=0.05) as megabytes,
    ):
        command.wait()
    print(f"{name}: {time.perf_counter() - started:.1f} s, at most {max(megabytes):.0f} MB in all")


@contextmanager
def _memory(root: psutil.Process, every: float) -> Iterator[list[float]]:
    """Sample the resident memory of a process and its descendants, in MB."""
    samples: list[float] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(every):
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                samples.append(sum(process.memory_info().rss for process in family) / 1e6)

    threading.Thread(target=sample).start()
    try:
        yield samples
    finally:
        done.set()


def main() -> None:
    """Run the parts that are named, or all. `scoring=anaheim` chooses a part's scenarios."""
    parts: dict[str, Callable[..., None]] = {
        part.__name__: part for part in (overhead, scoring, loading, large)
    }
    for word in sys.argv[1:] or parts:
        name, *argument = word.split("=", 1)
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), *argument)


if __name__ == "__main__":
    main()

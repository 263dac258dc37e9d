"""Time reading a GMNS grid with a full trip table, in each of the table's forms.

python benchmarks/gmns.py write FOLDER --links 400000 --zones 5000
python benchmarks/gmns.py read FOLDER
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from tabench import Demand, load_scenario
from tabench_gmns import write_demand

FORMS = ("one_pair.csv", "trips.omx", "square.csv", "long.csv")


def write(folder: Path, links: int, zones: int) -> None:
    """Write a grid of one-way links, with penalties for every turn at a tenth of its nodes."""
    folder.mkdir(parents=True)
    rng, side = np.random.default_rng(0), round((links / 4) ** 0.5 + 0.5)
    place = np.arange(side * side).reshape(side, side)
    a = np.append(place[:, :-1], place[:-1])
    b = np.append(place[:, 1:], place[1:])
    tail, head, ids = np.append(a, b), np.append(b, a), np.arange(1, zones + 1)
    zone = np.zeros(place.size, np.int64)
    zone[rng.choice(place.size, zones, replace=False)] = ids
    nodes = {"node_id": place.ravel(), "zone_id": zone}
    nodes |= {"x_coord": place.ravel() % side * 200.0, "y_coord": place.ravel() // side * 200.0}
    table = {"link_id": np.arange(tail.size), "from_node_id": tail, "to_node_id": head}
    constants = {"directed": 1, "lanes": 2, "capacity": 900, "vdf_alpha": 0.15, "vdf_beta": 4}
    table |= {name: np.full(tail.size, value) for name, value in constants.items()}
    table["length"] = rng.uniform(0.2, 0.3, tail.size).round(4)
    table["free_speed"] = rng.integers(30, 90, tail.size)
    ruled = np.flatnonzero(head % 10 == 0)
    turns = pa.table({"node_id": head[ruled], "ib_link_id": ruled}).join(
        pa.table({"node_id": tail, "ob_link_id": np.arange(tail.size)}), "node_id"
    )
    turns = turns.append_column("penalty", pa.array(rng.integers(0, 30, len(turns))))
    trips = rng.uniform(0.01, 0.5, (zones, zones)).round(3)
    square = {"zone": ids} | dict(zip(ids.astype(str), trips.T, strict=True))
    for name, columns in (
        ("node", nodes),
        ("link", table),
        ("movement", turns),
        ("square", square),
    ):
        csv.write_csv(pa.table(columns), folder / f"{name}.csv")
    (folder / "config.csv").write_text("long_length,speed,centroids\nkm,kph,off\n")
    (folder / FORMS[0]).write_text("o_zone_id,d_zone_id,volume\n1,2,1\n")
    demand = Demand.from_matrix(ids, trips)
    write_demand(folder / "trips.omx", demand)
    write_demand(folder / "long.csv", demand)


def read(folder: Path, form: str) -> None:
    """Print the time and the peak memory of loading the scenario with one trip table."""
    start = time.perf_counter()
    load_scenario(f"{folder.resolve()}[demand={form}]")
    seconds, size = time.perf_counter() - start, (folder / form).stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{form:14}{size / 1e6:6.0f} MB {seconds:6.2f} s {peak:5.2f} GiB")


def main() -> None:
    """Write the files, or read them with each form in a process of its own."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("write", "read"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--links", type=int, default=400_000)
    parser.add_argument("--zones", type=int, default=5000)
    parser.add_argument("--form", choices=FORMS)
    given = parser.parse_args()
    if given.action == "write":
        write(given.folder, given.links, given.zones)
    elif given.form:
        read(given.folder, given.form)
    else:
        for form in FORMS:
            subprocess.run([sys.executable, *sys.argv, "--form", form], check=True)


if __name__ == "__main__":
    main()

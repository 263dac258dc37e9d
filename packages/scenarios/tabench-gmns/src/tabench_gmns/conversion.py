"""Any road scenario as GMNS or TNTP files."""

from os import PathLike
from pathlib import Path

import numpy as np
import tabench_tntp
from tabench import InputError, Scenario, load_scenario

from tabench_gmns.tables import write_csv
from tabench_gmns.writer import new_folder, write_scenario


def convert(
    scenario: Scenario | str | PathLike[str],
    folder: str | PathLike[str],
    to: str,
    *,
    omx: bool = False,
    renumber: bool = False,
) -> list[Path]:
    """Write a scenario into a new or empty folder, as `gmns` or `tntp`; return the files.

    They have the scenario's hash, unless `renumber` changes its ids.
    """
    if to not in ("gmns", "tntp") or (omx if to == "tntp" else renumber):
        raise InputError(
            "convert to gmns, perhaps with --omx; or to tntp, perhaps with --renumber."
        )
    loaded = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    if not isinstance(loaded, Scenario):
        raise InputError(f"'{loaded.name}' is not a static road scenario.")
    if to == "gmns":
        return write_scenario(loaded, folder, omx=omx)
    with new_folder(Path(folder)) as draft:
        try:
            tabench_tntp.write_scenario(_renumbered(loaded, draft) if renumber else loaded, draft)
        except InputError as error:
            if "renumbered" in (error.remedy or ""):
                error.remedy = "Add --renumber, which also writes the old ids beside the new."
            raise
    return sorted(Path(folder).iterdir())


def _renumbered(scenario: Scenario, folder: Path) -> Scenario:
    """Give TNTP's ids, and write tables that lead back to the user's."""
    new, network = tabench_tntp.renumbered(scenario), scenario.network
    nodes = network.junctions.node[new.nodes] if network.junctions else new.nodes
    old_ids = {
        "node": network.node_ids[nodes],
        "zone": network.zone_ids[new.zones],
        "link": network.roads.link_ids,
    }
    for kind, ids in old_ids.items():
        write_csv(
            folder / f"{kind}_ids.csv", {"tntp": np.arange(1, ids.size + 1), f"{kind}_id": ids}
        )
    return new.scenario

"""A scenario from a network file, a trip table and perhaps a node file."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from tabench import CostConfig, Defect, Demand, InputError, Network, Scenario, ScenarioInfo, Units

from tabench_tntp.network import NetworkFile


def assemble(
    file: NetworkFile,
    demand: Demand,
    info: ScenarioInfo,
    costs: Mapping[str, object],
    units: Mapping[str, object],
) -> Scenario:
    """Return the scenario. `costs` and `units` override the network file's tags."""
    config = CostConfig.model_validate({**file.costs.model_dump(), **costs})
    for column, weight in (("toll", config.toll_weight), ("length", config.distance_weight)):
        if weight and column not in file.rows.columns:
            raise InputError(
                f"{column} has the weight {weight:g}, but no column is headed {column}.",
                remedy=f"The columns are: {', '.join(file.rows.columns)}.",
                file=file.rows.path,
            )
    with file.rows.located():
        return Scenario(
            network=file.network,
            demand=demand,
            costs=config,
            units=Units.model_validate({**file.units.model_dump(), **units}),
            info=replace(info, defects=(*info.defects, *_found_defects(file.network, config))),
        )


def _found_defects(network: Network, costs: CostConfig) -> list[Defect]:
    defects = []
    _, counts = np.unique(network.tail * network.n_nodes + network.head, return_counts=True)
    if parallel := np.count_nonzero(counts > 1):
        detail = (
            f"Node pairs with more than one link: {parallel:,}. All links are kept; "
            "studies that keep only the first of each solve another problem."
        )
        defects.append(Defect("parallel-links", detail))
    if not costs.toll_weight and (tolled := np.count_nonzero(network.toll)):
        detail = f"Links with a toll: {tolled:,}. The toll weight is 0, so routes ignore them."
        defects.append(Defect("unweighted-tolls", detail))
    return defects

"""The cities, as `cities.toml` describes them."""

import logging
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any, ClassVar

from tabench import (
    Budget,
    Defect,
    ExcludedError,
    Floats,
    Scenario,
    ScenarioInfo,
    ScenarioSource,
    Units,
    fetch_files,
)

from tabench_xu2024.archive import ArchiveMember
from tabench_xu2024.files import read_demand, read_flows, read_network

CATALOGUE = tomllib.loads(resources.files(__package__).joinpath("cities.toml").read_text("utf-8"))
FILES = {"network": "network.csv", "demand": "od_demand.aem", "flows": "assignment_result.csv"}


class City(ScenarioSource):
    """A city as its authors solved it. Their flows are too loose for `published` to offer."""

    citations = tuple(CATALOGUE["citations"])
    key: ClassVar[str]
    entry: ClassVar[dict[str, Any]]

    def member(self, role: str) -> ArchiveMember:
        """Return the file of a role in `FILES`."""
        path = f"{self.entry['folder']}/03_AequilibraE_results/{FILES[role]}"
        checksum = f"sha256:{self.entry['sha256'][role]}"
        return ArchiveMember(f"{CATALOGUE['archive']}#{path}", f"xu2024/{path}", checksum)

    def catalogued(self) -> tuple[ScenarioInfo, dict[str, object]]:
        """Return what is known without the files."""
        info = ScenarioInfo(
            name=self.key,
            family=self.key,
            tier="large",
            citations=self.citations,
            terms=CATALOGUE["terms"],
            defects=tuple(Defect(*item) for item in CATALOGUE["defects"].items()),
            default_budget=Budget(iterations=200, seconds=600),
        )
        return info, dict(self.entry["facts"])

    def build(self) -> Scenario:
        """Return the scenario."""
        network, trips = self._paths("network", "demand")
        demand = read_demand(trips)
        return Scenario(
            network=read_network(network, demand),
            demand=demand,
            units=Units(time="min"),
            info=self.catalogued()[0],
        )

    def fetch(self) -> None:
        """Put the scenario and the authors' flows in the cache, and say where those are."""
        flows = self._paths(*FILES)[-1]
        logging.getLogger("tabench").info("The authors' flows of %s are in %s", self.key, flows)

    def loose_flows(self) -> Floats:
        """Return the authors' flows [link], to be certified like any others."""
        return read_flows(self._paths("flows")[0], self.build().network)

    def _paths(self, *roles: str) -> list[Path]:
        notice = "\n  ".join([f"Fetched data of {self.key}. {CATALOGUE['terms']}", *self.citations])
        return fetch_files([self.member(role) for role in roles], notice=notice)


class Unusable(City):
    """A city of the data set that has no instance."""

    def member(self, role: str) -> ArchiveMember:
        """Say why there are no files."""
        raise ExcludedError(
            f"scenario '{self.key}' is excluded. {CATALOGUE['exclusion']}",
            remedy="See the other cities: tabench list scenarios",
        )


def _source(name: str, entry: dict[str, Any]) -> type[City]:
    usable = "facts" in entry
    sizes = "{zones:,} zones, {links:,} links".format(**entry["facts"]) if usable else ""
    summary = f"{entry['title']} (Xu et al. 2024): {sizes or 'excluded, as it lacks zone nodes'}."
    members = {"__module__": __name__, "__doc__": summary, "key": f"xu2024-{name}", "entry": entry}
    return type(name, (City if usable else Unusable,), members)


# Entry points and pickle find each city's class here, by its name.
globals().update({name: _source(name, entry) for name, entry in CATALOGUE["cities"].items()})

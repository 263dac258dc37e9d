"""The public networks, as `catalogue.toml` describes them."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from tabench import (
    BaseScenario,
    Budget,
    Defect,
    ExcludedError,
    RemoteFile,
    Scenario,
    ScenarioInfo,
    ScenarioSource,
    fetch_files,
)

from tabench_tntp.flows import read_flows
from tabench_tntp.network import read_network, with_coordinates
from tabench_tntp.scenario import assemble
from tabench_tntp.trips import read_trips


@cache
def catalogue() -> dict[str, Any]:
    """Return the content of `catalogue.toml`."""
    return tomllib.loads((files("tabench_tntp") / "catalogue.toml").read_text(encoding="utf-8"))


class TntpSource(ScenarioSource):
    """A network of the catalogue."""

    citations: ClassVar[tuple[str, ...]] = (catalogue()["citation"],)
    key: ClassVar[str]
    entry: ClassVar[dict[str, Any]]

    @classmethod
    def info(cls) -> ScenarioInfo:
        """Return what is known without the files."""
        entry = cls.entry
        return ScenarioInfo(
            name=cls.key,
            family=entry["family"],
            tier=entry["tier"],
            citations=cls.citations,
            terms=catalogue()["terms"],
            defects=tuple(Defect(*item) for item in entry.get("defects", {}).items()),
            default_budget=Budget(**catalogue()["budgets"][entry["tier"]]),
        )

    @classmethod
    def files(cls) -> dict[str, RemoteFile]:
        """Return the files by role: `net`, `trips`, and where they exist `nodes` and `flows`."""
        return {
            role: RemoteFile(f"{catalogue()['origin']}/{quote(path)}", f"tntp/{path}", checksum)
            for role, (path, checksum) in cls.entry["files"].items()
        }

    def catalogued(self) -> tuple[ScenarioInfo, dict[str, object]]:
        """Return what `catalogue.toml` says. Its summary gives the sizes."""
        wanted = ("hash", "costs", "units")
        return self.info(), {key: value for key, value in self.entry.items() if key in wanted}

    def fetch(self) -> None:
        """Put all its files in the cache."""
        self._paths(*self.files())

    def build(self) -> BaseScenario:
        """Return the scenario."""
        paths = self._paths(*self.files())
        file = read_network(paths["net"])
        if "nodes" in paths:
            file = replace(file, network=with_coordinates(file.network, paths["nodes"]))
        # The checksum has already shown that the table is whole.
        demand = read_trips(paths["trips"], file.network.n_zones, check_total=False)
        entry = self.entry
        return assemble(file, demand, self.info(), entry.get("costs", {}), entry.get("units", {}))

    def published(self, scenario: BaseScenario, task: str) -> object | None:
        """Return the best-known equilibrium flows [link], where the collection has them."""
        if task != "ue" or "flows" not in self.files() or not isinstance(scenario, Scenario):
            return None
        if scenario.hash != self.entry.get("hash", scenario.hash):
            return None
        return read_flows(self._paths("flows")["flows"], scenario.network)

    def _paths(self, *roles: str) -> dict[str, Path]:
        notice = "\n  ".join(
            [f"Fetched data of {self.key}. {catalogue()['terms']}", *self.citations]
        )
        paths = fetch_files([self.files()[role] for role in roles], notice=notice)
        return dict(zip(roles, paths, strict=True))


class Exclusion(ScenarioSource):
    """A network of the collection that cannot be used."""

    key: ClassVar[str]
    entry: ClassVar[dict[str, Any]]

    def build(self) -> Scenario:
        """Say why there is no scenario."""
        raise ExcludedError(
            f"scenario '{self.key}' is excluded. {self.entry['reason']}",
            remedy="See the others: tabench list scenarios",
        )

    def fetch(self) -> None:
        """Say why there is nothing to fetch."""
        self.build()


@cache
def source(key: str) -> type[ScenarioSource]:
    """Return the class that the entry point of a name stands for."""
    excluded = key in catalogue()["excluded"]
    entry = catalogue()["excluded" if excluded else "networks"][key]
    members = {
        "__module__": __name__,
        "__doc__": entry["summary"],
        "key": key,
        "entry": entry,
        "citations": (catalogue()["citation"], *entry.get("citations", ())),
    }
    return type(key.replace("-", "_"), (Exclusion if excluded else TntpSource,), members)


def __getattr__(name: str) -> type[ScenarioSource]:
    # Entry points and pickle find each network's class here, by its name with underscores.
    key = name.replace("_", "-")
    if key not in catalogue()["networks"] and key not in catalogue()["excluded"]:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return source(key)

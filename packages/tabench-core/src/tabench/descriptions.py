"""What is known about a name, from the plugins' own declarations."""

from collections.abc import Mapping, Sequence
from typing import Any

from tabench import plugins
from tabench.contracts.component import Component
from tabench.contracts.level import DataLevel
from tabench.contracts.model import TrafficAssignmentModel
from tabench.contracts.scenario import BaseScenario, Defect, ScenarioInfo, ScenarioSource
from tabench.contracts.task import Task
from tabench.errors import InputError, UnavailableError
from tabench.loading import BASES, is_path, load_scenario, plugin_class, validated
from tabench.specs import parse_spec


def descriptions(spec: str) -> list[dict[str, Any]]:
    """Describe everything of this name: a model and a task may share one."""
    if is_path(spec) and not any(plugins.is_installed(kind, spec) for kind in BASES):
        return [_scenario(load_scenario(spec))]
    name, factors = parse_spec(spec)
    kinds = [kind for kind in BASES if plugins.is_installed(kind, name)]
    if not kinds:
        raise InputError(
            f"nothing named '{name}' is installed.", remedy=plugins.suggestion(name, *BASES)
        )
    found = []
    for kind in kinds:
        cls, entry = plugin_class(kind, name), plugins.find(kind, name)
        facts = {"name": entry.name, "kind": kind[:-1], "distribution": plugins.provider(entry)}
        facts |= _component(cls)
        if factors or not any(field.is_required() for field in cls.model_fields.values()):
            chosen = validated(cls, factors, f"{kind[:-1]} '{name}'")
            facts |= (
                _named(spec, chosen) if isinstance(chosen, ScenarioSource) else _declared(chosen)
            )
        found.append(facts)
    return found


def _component(cls: type[Component]) -> dict[str, Any]:
    factors = {
        name: {"default": spec.default, "description": spec.description, **spec.schema}
        for name, spec in cls.factors.items()
    }
    return {"summary": cls.summary(), "factors": factors, "citations": list(cls.citations)}


def _declared(chosen: Component) -> dict[str, Any]:
    if isinstance(chosen, TrafficAssignmentModel):
        return {"capabilities": chosen.declaration().model_dump()}
    if isinstance(chosen, Task):
        names = ("paradigm", "track", "ranking", "default_levels", "outputs")
        metrics = {metric.name: metric.description for metric in chosen.metrics}
        return {name: getattr(chosen, name) for name in names} | {"metrics": metrics}
    assert isinstance(chosen, DataLevel)
    return {name: getattr(chosen, name) for name in ("version", "provides", "stochastic")}


def _named(spec: str, source: ScenarioSource) -> dict[str, Any]:
    try:
        scenario = load_scenario(spec)
    except UnavailableError as error:
        info, facts = source.catalogued() or (ScenarioInfo(citations=source.citations), {})
        return {"unavailable": " ".join(str(error).split())} | _with_info(info, facts, ())
    return _scenario(scenario)


def _scenario(scenario: BaseScenario) -> dict[str, Any]:
    survey = scenario.survey()
    facts = {"hash": scenario.hash, **scenario.facts(), **survey.facts}
    head = {"name": scenario.name, "kind": "scenario"}
    return head | _with_info(scenario.info, facts, survey.defects)


def _with_info(
    info: ScenarioInfo, facts: Mapping[str, object], found: Sequence[Defect]
) -> dict[str, Any]:
    return {
        "family": info.family,
        "tier": info.tier,
        **facts,
        "default_budget": info.default_budget and info.default_budget.model_dump(exclude_none=True),
        "defects": {defect.code: defect.detail for defect in (*info.defects, *found)},
        "terms": info.terms,
        "citations": list(info.citations),
    }

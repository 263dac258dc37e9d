"""Write import-linter's contracts for the members on disk: `python -m scripts.contracts FILE`."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from scripts.members import CORE, Member, members, name_of

PUBLIC_MODULES = {
    "plugins",
    "simd",
}  # Of the core. Every other public name is `from tabench import NAME`.

Contract = dict[str, object]


def contracts(known: Mapping[str, Member]) -> Iterator[Contract]:
    """Yield the rules of every distribution."""
    core = known[CORE].package
    inside = {file.relative_to(core).parts[0].removesuffix(".py") for file in known[CORE].modules()}
    private = [f"tabench.{name}" for name in inside - PUBLIC_MODULES - {"__init__"}]
    for member in known.values():
        own = [member.package.name]
        declared = {member.name, *map(name_of, member.requires + member.optional)}
        others = [other.package.name for other in known.values() if other.name not in declared]
        if member.name == CORE:
            plugins = [other.package.name for other in known.values() if other is not member]
            yield _forbid("The core imports no plugin", own, plugins)
            continue
        rule = f"{member.name} imports only public core names and what it declares"
        yield _forbid(rule, own, private + others) | {"allow_indirect_imports": True}
        tasks, models = _modules(member, "tasks"), _modules(member, "models")
        if shared := tasks & models:
            raise SystemExit(
                f"{member.name}: {min(shared)} is the entry point of both a task and a model. "
                "Give each its own module, so that the certificate cannot import the models."
            )
        if tasks and models:
            rule = f"The certificate of {member.name} never imports its models"
            yield _forbid(rule, tasks, models) | {"as_packages": False}


def configuration(known: Mapping[str, Member]) -> str:
    """Return the TOML that `lint-imports` reads."""
    packages = [member.package.name for member in known.values()]
    lines = ["[tool.importlinter]", f"root_packages = {json.dumps(packages)}"]
    for contract in contracts(known):
        lines.append("[[tool.importlinter.contracts]]")
        lines += [f"{key} = {json.dumps(value)}" for key, value in contract.items()]
    return "\n".join(lines) + "\n"


def _modules(member: Member, kind: str) -> set[str]:
    return {target.partition(":")[0] for target in member.entry_points.get(kind, {}).values()}


def _forbid(name: str, sources: Iterable[str], targets: Iterable[str]) -> Contract:
    return {
        "name": name,
        "type": "forbidden",
        "source_modules": sorted(sources),
        "forbidden_modules": sorted(targets),
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(configuration(members()), encoding="utf-8")

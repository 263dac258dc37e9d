"""Bring the index of plugins in step with the packages: `python3 -m scripts.registry`."""

import ast
import json
from collections.abc import Iterator
from typing import Any

from scripts.members import CORE, ROOT, Member, closure, members

INDEX = ROOT / "registry" / "index.json"
SHIPPED = members()[CORE].package / "registry.json"  # A wheel holds only what is in its package.


def index() -> dict[str, Any]:
    """Return the index: our distributions as they are on disk, and outside ones as they were."""
    outside = json.loads(INDEX.read_text(encoding="utf-8"))["outside"]
    return {"distributions": [*map(_entry, members().values())], "outside": outside}


def _entry(member: Member) -> dict[str, Any]:
    provides = {kind: sorted(names) for kind, names in member.entry_points.items()}
    if provides.pop("hooks", None):
        provides["commands"] = sorted(_commands(member))
    return {
        "name": member.name,
        "description": member.config["project"]["description"],
        "install": f"./{member.path}",
        "requires": [sibling.name for sibling in closure(member.requires)],
        "provides": {kind: names for kind, names in sorted(provides.items()) if names},
    }


def _commands(member: Member) -> Iterator[str]:
    """Yield the names that `app.command` and `app.add_typer` are given in its hook."""
    nodes = (node for file in member.modules() for node in ast.walk(ast.parse(file.read_bytes())))
    hooks = [n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == "tabench_commands"]
    for call in (node for hook in hooks for node in ast.walk(hook) if isinstance(node, ast.Call)):
        if ast.unparse(call.func) == "app.command()":  # Named after its function.
            yield ast.unparse(call.args[0]).rpartition(".")[2].replace("_", "-")
        elif ast.unparse(call.func) in ("app.command", "app.add_typer"):
            given = [*call.args[:1], *(word.value for word in call.keywords if word.arg == "name")]
            yield from (str(each.value) for each in given if isinstance(each, ast.Constant))


if __name__ == "__main__":
    text = json.dumps(index(), indent=2, ensure_ascii=False) + "\n"
    for file in (INDEX, SHIPPED):
        file.write_text(text, encoding="utf-8")

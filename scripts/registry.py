"""Bring the index of plugins in step with the packages: `python3 -m scripts.registry`."""

import json
import re
from typing import Any

from scripts.members import CORE, ROOT, Member, closure, members

INDEX = ROOT / "registry" / "index.json"
SHIPPED = members()[CORE].package / "registry.json"  # A wheel holds only what is in its package.

_COMMAND = re.compile(r"""\bapp\.(?:command\(\s*(?:name=)?|add_typer\([^\n]*name=)"([\w-]+)\"""")


def index() -> dict[str, Any]:
    """Return the index: our distributions as they are on disk, and outside ones as they were."""
    outside = json.loads(INDEX.read_text(encoding="utf-8"))["outside"]
    return {"distributions": [*map(_entry, members().values())], "outside": outside}


def _entry(member: Member) -> dict[str, Any]:
    provides = {kind: sorted(names) for kind, names in member.entry_points.items()}
    if provides.pop("hooks", None):
        source = "\n".join(file.read_text(encoding="utf-8") for file in member.modules())
        provides["commands"] = sorted(set(_COMMAND.findall(source)))
    return {
        "name": member.name,
        "description": member.config["project"]["description"],
        "install": f"./{member.path}",
        "requires": [sibling.name for sibling in closure(member.requires)],
        "provides": {kind: names for kind, names in sorted(provides.items()) if names},
    }


if __name__ == "__main__":
    text = json.dumps(index(), indent=2, ensure_ascii=False) + "\n"
    for file in (INDEX, SHIPPED):
        file.write_text(text, encoding="utf-8")

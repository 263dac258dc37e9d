"""The index of known distributions, installed or not."""

import json
import shlex
from collections.abc import Container
from functools import cache
from pathlib import Path
from typing import Any


@cache
def known_distributions() -> dict[str, dict[str, Any]]:
    """Return the entries of the index by name."""
    index = json.loads(Path(__file__).with_name("registry.json").read_bytes())
    return {entry["name"]: entry for entry in index["distributions"] + index["outside"]}


@cache
def known_names(kind: str) -> dict[str, str]:
    """Return the distribution of each known name of one kind, such as "models" or "commands"."""
    return {
        name: distribution
        for distribution, entry in known_distributions().items()
        for name in entry["provides"].get(kind, ())
    }


def install_command(distribution: str, present: Container[str]) -> str:
    """Return the command to run in a clone.

    It names the missing siblings too, or pip would look for them on a package index.
    """
    known = known_distributions()
    needed = [name for name in known[distribution]["requires"] if name not in present]
    return shlex.join(["pip", "install", *(known[n]["install"] for n in (*needed, distribution))])

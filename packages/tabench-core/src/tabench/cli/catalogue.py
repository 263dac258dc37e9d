"""The commands `list`, `describe` and `fetch`."""

import logging
import textwrap
from collections.abc import Callable, Mapping
from typing import Annotated

import typer

from tabench import plugins
from tabench.cli.output import JsonFlag, print_json, print_table, printable
from tabench.errors import InputError
from tabench.specs import split_list


def list_plugins(
    kind: Annotated[str | None, typer.Argument(help=f"One of: {', '.join(plugins.KINDS)}.")] = None,
    task: Annotated[str | None, typer.Option(help="List only the models that can run it.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List what is installed."""
    wanted = kind or ("models" if task else None)
    kinds = [k for k in plugins.KINDS if wanted is None or wanted.lower() in (k, k[:-1])]
    if not kinds:
        raise InputError(
            f"there is no kind '{kind}'.", remedy=f"Kinds: {', '.join(plugins.KINDS)}."
        )
    if task and kinds != ["models"]:
        raise InputError(
            f"--task chooses among models, not {kinds[0]}.",
            remedy="Leave it out, or write: tabench list models --task NAME",
        )
    can_run = _runs_task(task) if task else None
    rows = [
        {"name": name, "kind": each[:-1], "distribution": plugins.provider(entry)}
        | ({"fault": fault} if (fault := plugins.fault(entry)) else {})
        for each in kinds
        for name, entries in plugins.installed(each).items()
        for entry in entries
        if can_run is None or can_run(name)
    ]
    if as_json:
        print_json(rows)
    elif rows:
        headings = list(dict.fromkeys(key for row in rows for key in row))
        print_table(headings, [[row.get(heading, "") for heading in headings] for row in rows])
    else:
        print("No installed model can run this task." if task else f"No {kinds[0]} are installed.")


def describe(
    name: Annotated[
        str, typer.Argument(help="A model, task, level or scenario; a card or folder.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Show a name's factors and citations; a scenario's sizes, units, defects and connectivity."""
    from tabench.descriptions import descriptions

    found = descriptions(name)
    if as_json:
        print_json(found[0] if len(found) == 1 else found)
    else:
        print("\n\n".join("\n".join(_outline(description)) for description in found))


def fetch(scenarios: Annotated[list[str], typer.Argument(help="Names of scenarios.")]) -> None:
    """Download scenarios into the cache, so that they work offline."""
    from tabench.cache import cache_dir
    from tabench.loading import load_source

    sources = {name: load_source(name) for given in scenarios for name in split_list(given)}
    if not sources:
        raise InputError("no scenario is named.", remedy="See them all: tabench list scenarios")
    for name, source in sources.items():
        source.fetch()
        state = "needs no download" if source.light else f"is ready in {cache_dir()}"
        print(f"{name} {state}")


def _runs_task(task: str) -> Callable[[str], bool]:
    from tabench.harness.plan import mismatch
    from tabench.loading import load_level, load_model, load_task

    chosen = load_task(task)
    levels = [*map(load_level, chosen.default_levels)]

    def can_run(model: str) -> bool:
        try:
            declared = load_model(model).declaration()
        except InputError as error:
            logging.getLogger("tabench").warning("%s", error.cause)
            return False
        return mismatch(declared, chosen, levels) is None

    return can_run


def _outline(facts: Mapping[str, object], indent: str = "") -> list[str]:
    lines = []
    for key, value in facts.items():
        heading = f"{indent}{printable(key)}:"
        if value is None or value in ([], {}, ()):
            continue
        if isinstance(value, Mapping):
            lines += [heading, *_outline(value, indent + "  ")]
        elif isinstance(value, list | tuple) and any(" " in str(item) for item in value):
            lines += [heading, *(_wrap(f"{indent}  - ", item) for item in value)]
        else:
            joined = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
            lines.append(
                _wrap(f"{heading} ", f"{joined:.12g}" if type(joined) is float else joined)
            )
    return lines


def _wrap(prefix: str, value: object) -> str:
    hanging = " " * (len(prefix) - len(prefix.lstrip()) + 2)
    text = prefix + printable(value)
    return textwrap.fill(
        text, 80, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    )

"""Writing a new distribution from the template."""

import re
import tempfile
from pathlib import Path

from tabench import InputError, plugins

TEMPLATE = Path(__file__).with_name("template")
MAX_NAME = 32  # With a longer one, generated lines would pass 100 columns.

# Kind of template -> the kind of plugin that it registers.
GROUPS = {
    "model": "models",
    "adapter": "models",
    "scenario": "scenarios",
    "level": "levels",
    "task": "tasks",
}


def generate(name: str, kind: str, out: Path) -> Path:
    """Write `out/tabench-NAME`, whole or not at all, and return it."""
    from cookiecutter.generate import generate_context, generate_files
    from cookiecutter.prompt import prompt_for_config

    if kind not in GROUPS:
        raise InputError(f"there is no template {kind!r}.", remedy=f"Kinds: {', '.join(GROUPS)}.")
    _check_spelling(name)
    # `cookiecutter()` itself would read the user's settings, and write a replay file at home.
    context = generate_context(
        str(TEMPLATE / "cookiecutter.json"), extra_context={"name": name, "kind": kind}
    )
    values = context["cookiecutter"] = prompt_for_config(context, no_input=True)
    folder = out / values["distribution"]
    try:
        if folder.exists() or folder.is_symlink():
            raise InputError(
                "it already exists.", file=folder, remedy="Give another name or --out."
            )
        _check_free(name, kind)
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out) as drafts:
            draft = generate_files(TEMPLATE, context, Path(drafts).absolute(), accept_hooks=False)
            Path(draft).rename(folder)
    except OSError as error:
        remedy = "Give --out a folder that you can write in."
        raise InputError(f"cannot write here: {error.strerror}.", file=out, remedy=remedy) from None
    return folder


def _check_spelling(name: str) -> None:
    if len(name) > MAX_NAME or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(
            f"{name!r} cannot be a plugin's name.",
            remedy=f"Use up to {MAX_NAME} letters, digits and single hyphens or underscores, "
            "starting with a letter, such as my-model.",
        )
    if re.match(r"(?i)tabench[-_]", name):
        raise InputError(
            f"the distribution would be named tabench-{name}.",
            remedy=f"Leave out the prefix: {name[len('tabench-') :]}",
        )


def _check_free(name: str, kind: str) -> None:
    wanted = [(GROUPS[kind], name), ("distributions", f"tabench-{name}")]
    if kind == "task":
        wanted.append(("models", f"{name}-baseline"))
    for group, each in wanted:
        if owner := plugins.name_owner(group, each):
            cause = f"the {group[:-1]} name '{each}' is taken by {owner}."
            raise InputError(cause, remedy="Choose another name.")

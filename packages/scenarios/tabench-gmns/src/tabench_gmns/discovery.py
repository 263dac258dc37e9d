"""Which of a user's files are the links, the nodes, the trips and the rest."""

import re
from collections.abc import Mapping
from pathlib import Path

from tabench import InputError, format_spec

# A name's words, joined by "_". Any may follow a prefix, such as the city.
_NAMES = {
    "links": r"(?!(geometry|parent)_)(.*_)?(links?|net|network)",
    "nodes": r"(.*_)?nodes?",
    "demand": r"(.*_)?(demand|od|trips?|matrix)(_(?!performance|accessibility).*)?",
    "movements": r"(.*_)?movements?",
    "link_types": r"link_types?",
    "config": r"config",
    "settings": r"settings",
    "use_groups": r"use_groups?",
    "time_of_day": r"(link|movement)_tod",
}
_TEXT = (".csv", ".tsv")


def role_of(path: Path) -> str | None:
    """Return what a file's name says that it holds."""
    suffix, words = path.suffix.lower(), "_".join(re.findall(r"[^\W_]+", path.stem.lower()))
    if suffix == ".omx":
        return "demand"
    roles = (role for role, name in _NAMES.items() if re.fullmatch(name, words))
    return next(roles, None) if suffix in _TEXT else None


def files(folder: Path, role: str) -> list[Path]:
    """Return a folder's files of one role."""
    return [path for path in sorted(folder.glob("[!.~]*")) if role_of(path) == role]


def is_ours(path: Path, factors: Mapping[str, object]) -> bool:
    """Say whether a path is a link table, or a folder of tables."""
    if not path.is_dir():
        return role_of(path) == "links"
    if "links" in factors or "net" in factors:
        return "links" in factors
    links, rival = files(path, "links"), next(path.glob("*.[tT][nN][tT][pP]"), None)
    if links and rival:
        raise InputError(
            f"this folder holds both {links[0].name} and TNTP files.",
            remedy="Give the path of the link table, or of the TNTP network file.",
            file=path,
        )
    return bool(links or (files(path, "nodes") and not rival and files(path, "demand")))


def only(folder: Path, role: str, chosen: str | None = None) -> Path | None:
    """Return the chosen file, or else the folder's one file of this role, if it has any."""
    if chosen:
        return folder / Path(chosen).expanduser()
    found = files(folder, role)
    if len(found) > 1:
        choose = f"Choose one in brackets: {format_spec('', {role: found[0].name})}."
        raise InputError(
            f"more than one file could be the {role}: {', '.join(p.name for p in found[:10])}.",
            remedy="Keep one." if role in ("config", "settings", "use_groups") else choose,
            file=folder,
        )
    return found[0] if found else None


def required(folder: Path, role: str, chosen: str | None, names: str) -> Path:
    """Return the file as `only` does, or say how to supply it."""
    if path := only(folder, role, chosen):
        return path
    above = files(folder.resolve().parent, role)
    example = format_spec("", {role: f"../{above[0].name}" if above else "FILE"})
    raise InputError(
        f"this folder has no file of {role}.",
        remedy=f"Add {names}, or name the file in brackets after the path: {example}.",
        file=folder,
    )

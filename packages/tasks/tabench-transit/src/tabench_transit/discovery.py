"""Which of a user's files are a feed, the lines, the trips and the rest."""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from tabench import InputError, format_spec

_NAMES = {
    "lines": r"lines|(.*_)?(solutions|route_sets?)(_.*)?",
    "links": r"(.*_)?links",
    "demand": r"(.*_)?(demand|od)",
    "walks": r"(.*_)?walks",
    "connectors": r"(.*_)?connectors",
}


def is_gtfs(path: Path) -> bool:
    """Say whether a folder or zip file holds stop times."""
    if path.is_dir():
        return (path / "stop_times.txt").is_file()
    if path.suffix.lower() != ".zip":
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return any(PurePosixPath(name).name == "stop_times.txt" for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


def _has_role(path: Path, role: str) -> bool:
    words = "_".join(re.findall(r"[^\W_]+", path.stem.lower()))
    return path.suffix.lower() in (".csv", ".tsv", ".txt") and bool(
        re.fullmatch(_NAMES[role], words)
    )


def _files(folder: Path, role: str) -> list[Path]:
    return [path for path in sorted(folder.glob("[!.~]*")) if _has_role(path, role)]


def has_lines(path: Path, factors: Mapping[str, object]) -> bool:
    """Say whether a path is a file of lines, or a folder with one."""
    folder = path if path.is_dir() else path.parent
    found = [file for file in _files(folder, "lines") if path in (folder, file)]
    # Anything may be called a solution, but route sets come with a text file of links.
    has_links = any(file.suffix.lower() == ".txt" for file in _files(folder, "links"))
    return "lines" in factors or any(has_links or file.stem.lower() == "lines" for file in found)


def find(folder: Path, role: str, chosen: str | None) -> Path | None:
    """Return the chosen file, or else the folder's one file of this role, if it has any."""
    if chosen:
        return folder / Path(chosen).expanduser()
    found = _files(folder, role)
    if len(found) > 1:
        raise InputError(
            f"more than one file could be the {role}: {', '.join(p.name for p in found[:10])}.",
            remedy=f"Choose one in brackets after the path: [{role}={found[0].name}].",
            file=folder,
        )
    return found[0] if found else None


def required(folder: Path, role: str, chosen: str | None) -> Path:
    """Return the file as `find` does, or say how to supply it."""
    if path := find(folder, role, chosen):
        return path
    raise InputError(
        f"this folder has no file of {role}.",
        remedy=f"Add {role}.csv, or name the file in brackets after the path: [{role}=FILE].",
        file=folder,
    )


def scenario_name(path: Path, factors: Mapping[str, object]) -> str:
    """Return a name that tells two readings of the same files apart, and holds no folders."""
    short = {key: Path(str(v)).name if key in _NAMES else v for key, v in factors.items()}
    return format_spec(path.resolve().name, short)

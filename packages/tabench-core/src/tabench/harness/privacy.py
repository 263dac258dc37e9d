"""Keeping the paths and names of a machine out of results, which are meant to be published."""

import getpass
import platform
import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tabench.hashing import content_hash

_COMMON_WORDS = {"root", "user", "admin", "localhost", "node", "model", "test", "runner", "worker"}


def scrub(value: Any, *, names: bool = False) -> Any:
    """Return JSON data with no folder in its text; with `names`, no user's or host's name.

    A folder becomes a short hash, so that files of one name in two folders stay apart.
    """
    if isinstance(value, str):
        return _names().sub("<name>", _scrub_text(value)) if names else _scrub_text(value)
    if isinstance(value, dict):
        return {scrub(key): scrub(item, names=names) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrub(item, names=names) for item in value]
    return value


@lru_cache(1024)
def _scrub_text(text: str) -> str:
    return _folders().sub(lambda found: f"<{content_hash('folder/1', found[0])[:6]}>", text)


@cache
def _folders() -> re.Pattern[str]:
    """Match the home folder, or the folders of an absolute path; in quotes they may hold spaces."""
    home = re.escape(str(Path.home())) if len(Path.home().parts) > 1 else "(?!)"
    root, word = r"(?:[A-Za-z]:(?=[\\/])|(?=/))", r"""[^\s\\/"'<>,;\]]"""
    quoted = rf"""(?:^|(?<=["'])){root}(?:[\\/]+{word}(?:{word}| )*+)+(?=[\\/]{word})"""
    bare = rf"(?:{home}(?!\w)|{root}[\\/]{word}++(?=[\\/]))(?:[\\/]+{word}++(?=[\\/]))*"
    return re.compile(rf"{quoted}|(?:(?<![\w/.>)\]])|(?<=file://)){bare}")


@cache
def _names() -> re.Pattern[str]:
    names = {platform.node(), platform.node().partition(".")[0]}
    with suppress(KeyError, OSError):
        names.add(getpass.getuser())
    telling = sorted((n for n in names - _COMMON_WORDS if len(n) > 2), key=len, reverse=True)
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, telling)) or '(?!)'})\b")

"""YAML files, checked by a pydantic class, with the line of every value kept for error messages.

Scalars stay text until that class converts them. So `1e-3` is a number where one is expected, and
`no` or `010` is an id where one is expected, whatever YAML 1.1 makes of them.
"""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from tabench.delimited import read_text, shown
from tabench.errors import InputError, RowError

M = TypeVar("M", bound=BaseModel)

MAX_BYTES = 16 << 20
MAX_DEPTH = 32
MAX_VALUES = 4_000_000  # With every alias written out.

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(slots=True)
class _Node:
    line: int
    value: Any  # Text, None, or a list or dict of such values.
    children: Any = None  # A list or dict of nodes, like `value`.
    size: int = 1


@dataclass(frozen=True)
class YamlFile:
    """A parsed file. A place in it is a series of keys and list indices."""

    path: Path
    _root: _Node

    def line(self, *place: str | int) -> int:
        """Return the line of a place, or of the nearest one above it that exists."""
        node = self._root
        for step in place:
            try:
                node = node.children[step]
            except (LookupError, TypeError):
                break
        return node.line

    @contextmanager
    def located(self, *place: str | int) -> Iterator[None]:
        """Give errors from the block the line of a place; a `RowError` that of its item there."""
        try:
            yield
        except InputError as error:
            if error.file is not None:
                raise
            line = self.line(*place, *([error.row] if isinstance(error, RowError) else []))
            raise InputError(error.cause, remedy=error.remedy, file=self.path, line=line) from None

    def validated(self, cls: type[M]) -> M:
        """Return the content as a pydantic object."""
        try:
            return cls.model_validate(self._root.value)
        except ValidationError as error:
            # A misspelt key explains the missing one.
            problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        place, given = problem["loc"], problem["input"]
        key = next((step for step in place[::-1] if isinstance(step, str)), "the file")
        remedy: str | None = None
        if problem["type"] == "extra_forbidden":
            known = _keys(cls, place[:-1])
            close = difflib.get_close_matches(key.lower()[:100], known, n=1)
            hint = f"Did you mean '{close[0]}'? " if close else ""
            cause, remedy = f"the key {shown(key)} is unknown.", f"{hint}Known: {', '.join(known)}."
        elif problem["type"] == "missing":
            cause = f"'{key}' is missing."
        elif problem["type"] == "model_type":
            cause = f"{key} must hold keys with values, such as 'key: value'."
        else:
            kinds = {list: "a list", dict: "a mapping", type(None): "empty"}
            cause = f"{key} cannot be {kinds.get(type(given)) or shown(str(given))}."
            remedy = f"{problem['msg']}."
        raise InputError(cause, remedy=remedy, file=self.path, line=self.line(*place))


def _keys(cls: Any, place: tuple[str | int, ...]) -> list[str]:
    """Return the keys of the class that is expected at a place."""
    fields = {field.alias or name: field for name, field in cls.model_fields.items()}
    if not place:
        return list(fields)
    if place[0] not in fields:  # An index, or a key of the user's choosing.
        return _keys(cls, place[1:])
    inner = fields[place[0]].annotation
    while get_args(inner):
        inner = [option for option in get_args(inner) if option not in (type(None), ...)][-1]
    return _keys(inner, place[1:]) if hasattr(inner, "model_fields") else []


def read_yaml(path: Path) -> YamlFile:
    """Parse a file of one document. Repeated keys, tags and runaway aliases are refused."""
    text = read_text(path, MAX_BYTES)
    try:
        return YamlFile(path, _Builder(path, yaml.parse(text, _PARSER)).document())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = "Check the brackets, quotes and indentation."
        for number, row in enumerate(text.split("\n", line)[:line], 1):
            if unseen := re.search(r"^ *\t\s*[^\s#]|(?:^ *|[:-])\u00a0", row):
                kind = "tab" if "\t" in unseen[0] else "no-break space"
                remedy = f"Line {number} has a {kind} where YAML needs plain spaces."
        raise InputError(
            f"this is not valid YAML: {error.problem}.", remedy=remedy, file=path, line=line
        ) from None
    except yaml.YAMLError:
        raise InputError("this is not YAML: it holds control characters.", file=path) from None


class _Builder:
    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self._path, self._events = path, events
        self._anchors: dict[str, _Node] = {}

    def document(self) -> _Node:
        roots = (
            self._node(next(self._events), 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        )
        filled = (root for root in roots if root.value is not None)
        root = next(filled, None)
        if root is None:
            raise self._error(1, "the file is empty.")
        if second := next(filled, None):
            raise self._error(second.line, "a second document starts here.", "Give each its file.")
        return root

    def _node(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                cause = f"the alias *{event.anchor} refers to itself, or to nothing above it."
                raise self._error(line, cause)
            return self._anchors[str(event.anchor)]
        if event.tag and event.tag.rpartition(":")[2] not in ("str", "int", "float", "map", "seq"):
            raise self._error(line, f"the tag {shown(event.tag)} is not allowed.", "Delete it.")
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(line, None if not event.style and event.value in _NULLS else event.value)
        elif depth >= MAX_DEPTH:
            raise self._error(line, f"values are nested more than {MAX_DEPTH} deep.")
        elif isinstance(event, yaml.SequenceStartEvent):
            items = list(self._items(depth))
            node = _Node(line, [item.value for item in items], items, _size(items))
        else:
            node = self._mapping(line, list(self._items(depth)))
        if node.size > MAX_VALUES:
            raise self._error(line, f"with its aliases, this holds over {MAX_VALUES:,} values.")
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _items(self, depth: int) -> Iterator[_Node]:
        size = 0
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            node = self._node(event, depth + 1)
            yield node
            if (size := size + node.size) > MAX_VALUES:  # The caller refuses what it has so far.
                return

    def _mapping(self, line: int, items: list[_Node]) -> _Node:
        children: dict[str, _Node] = {}
        for key, node in zip(items[0::2], items[1::2], strict=False):
            if not isinstance(key.value, str):
                raise self._error(key.line, "a key must be plain text.")
            if key.value in children:
                cause = f"the key {shown(key.value)} is on line {children[key.value].line} too."
                raise self._error(key.line, cause, "Keep one of them.")
            children[key.value] = _Node(key.line, node.value, node.children)
        if merged := children.pop("<<", None):
            for other in merged.children if isinstance(merged.value, list) else [merged]:
                if not isinstance(other.value, dict):
                    raise self._error(merged.line, "'<<' must be given mappings.")
                children.update({k: v for k, v in other.children.items() if k not in children})
        values = {key: child.value for key, child in children.items()}
        return _Node(line, values, children, _size(items))

    def _error(self, line: int, cause: str, remedy: str | None = None) -> InputError:
        return InputError(cause, remedy=remedy, file=self._path, line=line)


def _size(items: list[_Node]) -> int:
    return 1 + sum(item.size for item in items)

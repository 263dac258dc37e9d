"""The text that chooses a plugin and its factors: `name[factor=value,...]`."""

import json
import re
from collections.abc import Mapping

from tabench.errors import InputError

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|.', re.DOTALL)
_WITH_FACTORS = re.compile(r"(.+?)\[(\s*(?:[\w-]+\s*=.*)?)\]", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside brackets and double quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in "[{") - (token in "]}")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise InputError(
            f"the brackets in '{text}' do not match.", remedy="Write it like 'msa[decay=0.8]'."
        )
    return [part.strip() for part in parts if part.strip()]


def parse_spec(spec: str) -> tuple[str, dict[str, object]]:
    """Return the name and the factors. A value is JSON, or else plain text."""
    match = _WITH_FACTORS.fullmatch(spec.strip())
    if not match:
        if "[" in spec:
            raise InputError(f"cannot read '{spec}'.", remedy="Write it like 'msa[decay=0.8]'.")
        return spec.strip(), {}
    factors: dict[str, object] = {}
    for item in split_list(match[2]):
        key, equals, text = (part.strip() for part in item.partition("="))
        if not equals or key in factors:
            raise InputError(
                f"cannot read the factor '{item}' in '{spec}'.",
                remedy="Give each factor once, as name=value, with a point for decimals.",
            )
        factors[key] = _value(text)
    return match[1].strip(), factors


def format_spec(name: str, factors: Mapping[str, object]) -> str:
    """Return the text that `parse_spec` reads back."""
    items = [f"{key}={_text(value)}" for key, value in sorted(factors.items())]
    return f"{name}[{','.join(items)}]" if items else name


def _value(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return _WORDS.get(text.lower(), text)


def _text(value: object) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"[\w./-]+", value) and _value(value) == value
    return str(value) if plain else json.dumps(value, separators=(",", ":"), ensure_ascii=False)

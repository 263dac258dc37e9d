"""The trip table: `Origin 1` followed by cells such as `2 : 100.0;`.

Its words come in pairs, either `Origin` and a zone, or a destination and its trips. The file is
split into words by array operations, one block at a time, so that no Python code runs per cell.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tabench import Demand, Floats, InputError, Ints, located, shown

from tabench_tntp.text import TntpFile, open_tntp

_BLOCK_BYTES = 1 << 18  # Small enough that a block's arrays stay in the processor's cache.
_GAPS = bytes(range(33)) + b":;"
_FORM = "Write 'Origin 1', and below it cells such as '2 : 100.5;'."
_TOTAL = "TOTAL OD FLOW"


class _Cells(NamedTuple):
    key: Ints  # [cell] origin * zones + destination, both from 0
    trips: Floats  # [cell]
    offset: Ints  # [cell] Its place in the file.


def read_trips(path: str | PathLike[str], zones: int, *, check_total: bool = True) -> Demand:
    """Read the trip table of a network with zones 1 to `zones`. The file may be zipped."""
    file = _open(Path(path), zones)
    cells = _collect(file, zones, keep_zeros=False) or _collect(file, zones, keep_zeros=True)
    assert cells is not None
    origin, destination = np.divmod(cells.key, zones)
    with located(file.path, lambda cell: file.line(cells.offset[cell])):
        demand = Demand(
            zone_ids=np.arange(1, zones + 1),
            origin=origin,
            destination=destination,
            trips=cells.trips,
        )
    if check_total and _TOTAL in file.tags:
        _check_total(file, demand)
    elif check_total and re.search(rb":[ \t]*[^\s;]+\Z", file.data[-100:]):
        cause = "the file ends inside a cell, so it may be cut short."
        raise file.error(len(file.data), cause, "If it is whole, end it with ';'.")
    return demand


def _open(path: Path, zones: int) -> TntpFile:
    file = open_tntp(path)
    if not file.holds_trips:
        if "NUMBER OF LINKS" in file.tags:
            raise file.tag_error(
                "NUMBER OF LINKS",
                "this is a network, not a trip table.",
                "Give the file that has the 'Origin' lines.",
            )
        raise file.error(file.start, "the trips must start with an 'Origin' line.", _FORM)
    if "NUMBER OF ZONES" in file.tags and (claimed := file.count("NUMBER OF ZONES")) != zones:
        raise file.tag_error(
            "NUMBER OF ZONES",
            f"the trip table has {claimed:,} zones, but the network has {zones:,}.",
            "Check that the two files belong together.",
        )
    if file.data.find(b"~", file.start) >= 0:
        data = re.sub(rb"~.*", lambda comment: b" " * len(comment[0]), file.data)
        file = replace(file, data=data)
    return file


def _collect(file: TntpFile, zones: int, *, keep_zeros: bool) -> _Cells | None:
    """Return the cells. Without zeros, return None unless they are sorted and so cannot repeat."""
    parts, last = [], -1
    for cells in _blocks(file, zones):
        if not keep_zeros and cells.key.size:
            if cells.key[0] <= last or (cells.key[1:] <= cells.key[:-1]).any():
                return None
            last = cells.key[-1]
            kept = np.flatnonzero(cells.trips != 0)
            cells = _Cells(cells.key[kept], cells.trips[kept], cells.offset[kept])
        parts.append(cells)
    return _Cells(*map(np.concatenate, zip(*parts, strict=True)))


def _blocks(file: TntpFile, zones: int) -> Iterator[_Cells]:
    start, origin = file.start, 0.0
    while start < len(file.data):
        stop = file.data.find(b";", start + _BLOCK_BYTES) + 1 or len(file.data)
        first, second, opens, offset = _pairs(file, start, stop)
        zone = np.where(opens, second, first)
        known = (zone >= 1) & (zone <= zones) & (zone == np.rint(zone))
        if not known.all():
            pair = known.argmin()
            raise file.error(
                offset[pair],
                f"the network has no zone {zone[pair]:.15g}.",
                f"Its zones are 1 to {zones}.",
            )
        origins = np.append(origin, second[opens])
        counts = np.diff(np.flatnonzero(opens), prepend=0, append=opens.size)
        key = (np.repeat((origins - 1) * zones - 1, counts) + first).astype(np.int64)
        yield _Cells(key[~opens], second[~opens], offset[~opens])
        start, origin = stop, origins[-1]


def _pairs(file: TntpFile, start: int, stop: int) -> tuple[Floats, Floats, np.ndarray, Ints]:
    """Return [pair] both numbers, whether the pair is an `Origin` line, and its offset."""
    block = bytearray(file.data[start:stop])
    chars = np.frombuffer(block, np.uint8)
    in_word = np.zeros(chars.size + 2, np.bool_)
    in_word[1:-1] = (chars > ord(" ")) & (chars != ord(":")) & (chars != ord(";"))
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    begins, ends = edges[0::2], edges[1::2]
    opens = chars[begins[0::2]] | 32 == ord("o")
    for word in 2 * np.flatnonzero(opens):
        if block[begins[word] : ends[word]].lower() == b"origin":
            chars[begins[word] : ends[word]] = ord("0")
    cells = 2 * np.flatnonzero(~opens[: begins.size // 2])
    colons = np.flatnonzero(chars == ord(":"))
    # The one colon of each cell must stand between its two words.
    n = min(cells.size, colons.size)
    astray = (colons[:n] < ends[cells[:n]]) | (colons[:n] > begins[cells[:n] + 1])
    # A semicolon, like the end of the block, must follow an even number of words.
    before = np.searchsorted(begins, np.flatnonzero(chars == ord(";")))
    if astray.any() or cells.size != colons.size or (before & 1).any() or begins.size % 2:
        raise _first_fault(file, start, stop)
    try:
        numbers = _numbers(block.translate(None, _GAPS), ends - begins)
    except ValueError:
        raise _first_fault(file, start, stop) from None
    return numbers[0::2], numbers[1::2], opens, begins[0::2] + start


def _numbers(words: bytearray, lengths: Ints) -> Floats:
    import pyarrow as pa

    offsets = np.zeros(lengths.size + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(words)]
    numbers = pa.Array.from_buffers(pa.large_string(), lengths.size, buffers).cast(pa.float64())
    # `to_numpy` would import pandas wherever that is installed.
    return np.frombuffer(numbers.buffers()[1], np.float64, lengths.size)


def _first_fault(file: TntpFile, start: int, stop: int) -> InputError:
    number = rb"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|nan|inf(?:inity)?)(?=[\s:;]|\Z)"
    pair = rb"(?:origin\s++|%b\s*+:\s*+)%b(?!\s*+:)" % (number, number)
    valid = re.compile(rb"(?i)(?:[\s;]*+%b)*+[\s;]*+" % pair).match(file.data, start, stop)
    assert valid is not None
    offset = valid.end()
    text = re.split(rb"[;\n]", file.data[offset : offset + 100])[0].decode(errors="replace")
    if file.data.find(b";", offset) < 0 and file.data.find(b"\n", offset) < 0:
        remedy = "The file may be cut short."
    elif re.search(r"\d,\d", text):
        remedy = "Write a point for decimals, and nothing between thousands."
    else:
        remedy = _FORM
    return file.error(offset, f"cannot read {shown(' '.join(text.split()))}.", remedy)


def _check_total(file: TntpFile, demand: Demand) -> None:
    text, total = file.value(_TOTAL), float(demand.trips.sum())
    try:
        claimed = Decimal(text)
        # The tag may be rounded to its last digit, or summed before the cells were rounded.
        slack = 0.5 * 10.0 ** int(claimed.as_tuple().exponent) + 1e-6 * total
    except (InvalidOperation, ValueError, OverflowError):
        raise file.tag_error(_TOTAL, f"<{_TOTAL}> is {shown(text)}, not a number.") from None
    if abs(float(claimed) - total) > slack:
        raise file.tag_error(
            _TOTAL,
            f"<{_TOTAL}> is {text[:40]}, but the cells add up to {total:.12g}.",
            "The file may be cut short. If it is whole, correct or delete the tag.",
        )

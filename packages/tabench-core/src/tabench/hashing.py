"""Content hashes that are the same on every platform. docs/results.md defines the bytes."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np


def content_hash(domain: str, value: object) -> str:
    """Return the SHA-256 of nested mappings, sequences, arrays and scalars.

    Each type of object has its own `domain`, so that equal numbers never make unequal things equal.
    """
    digest = hashlib.sha256()
    for chunk in _serialise([f"tabench/{domain}", value]):
        digest.update(chunk)
    return digest.hexdigest()


def _serialise(value: object) -> Iterator[bytes]:
    if value is None:
        yield b"N"
    elif isinstance(value, str):
        text = value.encode()
        yield b"S%d:%b" % (len(text), text)
    elif isinstance(value, Mapping):
        yield b"M%d:" % len(value)
        for key in sorted(value):
            yield from _serialise(key)
            yield from _serialise(value[key])
    elif isinstance(value, Sequence):
        yield b"L%d:" % len(value)
        for item in value:
            yield from _serialise(item)
    elif isinstance(value, int | np.integer):
        yield b"Z%d;" % int(value)
    else:
        yield from _serialise_array(np.asarray(value))


def _serialise_array(array: np.ndarray) -> Iterator[bytes]:
    shape = ",".join(map(str, array.shape)).encode()
    if array.dtype.kind == "f":
        yield b"F%b:" % shape
        yield (array.astype(np.float64) + 0.0).astype("<f8").tobytes()  # Adding 0.0 clears -0.0.
    elif array.dtype.kind in "biu":
        yield b"I%b:" % shape
        yield array.astype("<i8").tobytes()
    elif array.dtype.kind == "U":
        yield b"T%b:" % shape
        yield b"".join(b"%d:%b" % (len(text), text) for text in map(str.encode, array.flat))
    else:
        raise TypeError(f"cannot hash values of type {array.dtype}")

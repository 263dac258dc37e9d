"""Counters that kernels on several threads share."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _entry(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]])


@intrinsic
def increment(_: Any, counters: Any, index: Any) -> Any:
    """Add 1 to an int64, and return its old value. Whoever reads it sees all earlier writes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        one = context.get_constant(types.int64, 1)
        return builder.atomic_rmw(
            "add", _entry(context, builder, signature, values), one, "acq_rel"
        )

    return types.int64(counters, types.int64), generate


@intrinsic
def current(_: Any, counters: Any, index: Any) -> Any:
    """Return an int64 that other threads increment."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_entry(context, builder, signature, values), "acquire", 8)

    return types.int64(counters, types.int64), generate

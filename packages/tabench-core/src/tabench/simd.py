"""Short vectors of float64 for kernels, which LLVM keeps in registers on any processor.

A kernel works on `LANES` origins at once: row r of an array [row, LANES] is one vector. Vectors
do arithmetic with each other and with floats. `<`, `<=` and `>` give a *mask*, an integer
whose bit k holds the answer for lane k. Python cannot call these functions; only kernels can.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tabench.arrays import Floats

LANES = 32
ALL_LANES = 2**LANES - 1

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


def zero_rows(count: int) -> Floats:
    """Return zeros [count, LANES] that start on a cache line."""
    buffer = np.zeros(count * LANES + 8)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + count * LANES].reshape(count, LANES)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        self.llvm = ir.VectorType(ir.DoubleType(), width)
        super().__init__(name=f"Vector{width}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _operation(result: Any, arguments: tuple[Any, ...], build: Callable[..., Any]) -> Any:
    """Return an intrinsic's signature and code. Scalars and arrays reach `build` ready for use."""
    vector = next((kind for kind in (*arguments, result) if isinstance(kind, _Vector)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ready = []
        for kind, value in zip(signature.args, values, strict=True):
            if isinstance(kind, types.Array):
                data = context.make_array(kind)(context, builder, value).data
                value = builder.bitcast(data, vector.llvm.as_pointer())  # type: ignore[union-attr]
            elif isinstance(kind, types.Integer):
                value = context.cast(builder, value, kind, types.int64)
            elif isinstance(kind, types.Float) and vector is not None:
                single = builder.insert_element(vector.llvm(None), value, _INT32(0))
                value = _shuffle(builder, single, [0] * vector.width)
            ready.append(value)
        return build(builder, *ready)

    return result(*arguments), generate


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))(lanes))


def _is_rows(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float64 and array.layout == "C"


def _load(width: int, array: Any, row: Any) -> Any:
    def build(builder: Any, data: Any, index: Any) -> Any:
        return builder.load(builder.gep(data, [index]), align=8)

    return _operation(_Vector(width), (array, row), build) if _is_rows(array) else None


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Return a row of an array [row, LANES]."""
    return _load(LANES, array, row)


@intrinsic
def load_pair(_: Any, array: Any, row: Any) -> Any:
    """Return a row of an array [row, 2], as a vector of two."""
    return _load(2, array, row)


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write a vector to a row of an array that is as wide."""

    def build(builder: Any, data: Any, index: Any, value: Any) -> None:
        builder.store(value, builder.gep(data, [index]), align=8)

    return _operation(types.void, (array, row, vector), build) if _is_rows(array) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Return a float in every lane."""
    return _operation(_Vector(LANES), (types.float64,), lambda builder, vector: vector)


@intrinsic
def swap(_: Any, pair: Any) -> Any:
    """Return a vector of two the other way round."""
    return _operation(pair, (pair,), lambda builder, value: _shuffle(builder, value, [1, 0]))


def _either(a: Any, b: Any) -> Any:
    return a if isinstance(a, _Vector) else b


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """Return the smaller value in each lane."""

    def build(builder: Any, x: Any, y: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", x, y), x, y)

    return _operation(_either(a, b), (a, b), build)


@intrinsic
def select(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """Return `a` in the lanes of the mask, and `b` in the others. One of them may be a float."""
    width = _either(a, b).width

    def build(builder: Any, bits: Any, x: Any, y: Any) -> Any:
        lanes = builder.trunc(bits, ir.IntType(width))
        return builder.select(builder.bitcast(lanes, ir.VectorType(ir.IntType(1), width)), x, y)

    return _operation(_either(a, b), (mask, a, b), build)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes, added in an order that is the same on every processor."""

    def build(builder: Any, value: Any) -> Any:
        width = vector.width
        while width > 1:
            width //= 2
            low = _shuffle(builder, value, list(range(width)))
            value = builder.fadd(low, _shuffle(builder, value, list(range(width, 2 * width))))
        return builder.extract_element(value, _INT32(0))

    return _operation(types.float64, (vector,), build)


@intrinsic
def first_lane(_: Any, mask: Any) -> Any:
    """Return the lowest lane of a mask that is not empty."""
    return _operation(
        types.int64, (mask,), lambda builder, bits: builder.cttz(bits, cgutils.true_bit)
    )


@intrinsic
def count_lanes(_: Any, mask: Any) -> Any:
    """Return the number of lanes in a mask."""
    return _operation(types.int64, (mask,), lambda builder, bits: builder.ctpop(bits))


def _define_operator(function: Any, instruction: str) -> None:
    compares = not instruction.isalpha()

    def build(builder: Any, x: Any, y: Any) -> Any:
        if not compares:
            return getattr(builder, instruction)(x, y)
        lanes = builder.fcmp_ordered(instruction, x, y)
        return builder.zext(builder.bitcast(lanes, ir.IntType(x.type.count)), _INT64)

    @type_callable(function)
    def infer(_: Any) -> Any:
        def result(a: Any, b: Any) -> Any:
            vector = _either(a, b)
            if isinstance(vector, _Vector) and {a, b} <= {vector, types.float64}:
                return types.int64 if compares else vector
            return None

        return result

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = _operation(signature.return_type, signature.args, build)[1]
        return code(context, builder, signature, values)

    for kinds in ((_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)):
        lower_builtin(function, *kinds)(generate)


for _function, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.isub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.gt, ">"),
):
    _define_operator(_function, _instruction)

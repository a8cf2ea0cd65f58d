"""Between whatever arrays callers hold and the wire's packed columns."""

from __future__ import annotations

import operator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .errors import InvalidArgument
from .v1 import arrays_pb2

# Anything that NumPy takes, or a torch or CuPy array on any device.
ArrayLike = Any

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Triple = tuple[float, float, float]

PACKED = arrays_pb2.ARRAY_FORM_PACKED
FLOAT32 = np.dtype("<f4")
_INT64 = np.dtype("<i8")


class Column(Protocol):
    packed: bytes


def to_numpy(value: ArrayLike, name: str) -> NDArray[Any]:
    """A host array of real numbers. Frameworks are recognised by their methods, not imported."""
    if type(value) is not np.ndarray:
        if hasattr(value, "detach"):
            value = value.detach().cpu()
            value = (value.float() if "bfloat" in str(value.dtype) else value).numpy()
        elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
            value = value.get()
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"{name} is not an array of numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise InvalidArgument(f"{name} is {value!r:.80}; expected an array of real numbers")
    return array


def _checked_rows(value: ArrayLike, width: int, name: str) -> NDArray[Any]:
    array = to_numpy(value, name)
    shape = array.shape
    if width == 1:
        fits = len(shape) <= 1 or sum(n != 1 for n in shape) <= 1
    else:
        fits = shape[-1:] == (width,) or shape == (0,) or array.squeeze().shape[-1:] == (width,)
    if not fits:
        expected = "a number or (N,)" if width == 1 else f"({width},) or (N, {width})"
        raise InvalidArgument(f"{name} has shape {shape}; expected {expected}")
    return array


def pack_floats(value: ArrayLike, width: int, name: str) -> bytes:
    """Rows of `width` floats. The server broadcasts a single row, and checks the values."""
    return _checked_rows(value, width, name).astype(FLOAT32, copy=False).tobytes()


def pack_bools(value: ArrayLike, name: str) -> bytes:
    return _checked_rows(value, 1, name).astype(np.bool_).tobytes()


def whole_numbers(value: ArrayLike, bits: int, name: str) -> NDArray[Any]:
    """One unsigned integer a row. A value that the cast would change is refused."""
    array = _checked_rows(list(value) if isinstance(value, (set, frozenset)) else value, 1, name)
    array = array.ravel()
    with np.errstate(invalid="ignore"):
        result = array.astype(f"<u{bits // 8}")
    wrong = np.flatnonzero(result != array)
    if len(wrong):
        raise InvalidArgument(
            f"{name} row {wrong[0]} is {array[wrong[0]]}; "
            f"expected a whole number from 0 to 2^{bits} - 1"
        )
    return result


def pack_ids(value: ArrayLike, name: str) -> bytes:
    return whole_numbers(value, 64, name).tobytes()


def number(value: Any, name: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InvalidArgument(f"{name} is {value!r:.80}; expected a number") from None


def whole_number(value: Any, bits: int, name: str) -> int:
    try:
        whole = operator.index(int(value) if isinstance(value, float) and value % 1 == 0 else value)
    except TypeError:
        whole = -1
    if not 0 <= whole < 1 << bits:
        raise InvalidArgument(
            f"{name} is {value!r:.80}; expected a whole number from 0 to 2^{bits} - 1"
        )
    return whole


def numbers(value: ArrayLike, count: int, name: str) -> list[float]:
    array = to_numpy(value, name)
    if array.size != count:
        raise InvalidArgument(f"{name} has shape {array.shape}; expected {count} in all")
    return [float(x) for x in array.ravel()]


def vector(value: ArrayLike, name: str) -> arrays_pb2.Vector3:
    x, y, z = numbers(value, 3, name)
    return arrays_pb2.Vector3(x=x, y=y, z=z)


def bounds(value: ArrayLike, name: str) -> arrays_pb2.Bounds:
    """From (lowest corner, highest corner)."""
    corners = numbers(value, 6, name)
    return arrays_pb2.Bounds(min=vector(corners[:3], name), max=vector(corners[3:], name))


def choice(value: Any, prefix: str, enum: Any, name: str) -> Any:
    """The wire number of a lower-case name, such as "gl_log" for DEPTH_ENCODING_GL_LOG."""
    try:
        return enum.Value(prefix + value.upper())
    except (AttributeError, ValueError):
        names = ", ".join(repr(key.removeprefix(prefix).lower()) for key in enum.keys()[1:])
        raise InvalidArgument(f"{name} is {value!r:.80}; expected one of {names}") from None


def unknown_option(name: str, known: Any) -> TypeError:
    return TypeError(f"unexpected keyword argument {name!r}; expected {', '.join(known)}")


# Replies are copied into a bytearray so that callers get arrays that they can write to.


def read_floats(column: Column) -> Floats:
    return np.frombuffer(bytearray(column.packed), FLOAT32)


def read_vectors(column: Column, width: int = 3) -> Floats:
    return np.frombuffer(bytearray(column.packed), FLOAT32).reshape(-1, width)


def read_bools(column: Column) -> Bools:
    return np.frombuffer(bytearray(column.packed), np.bool_)


def read_bytes(column: Column) -> Bytes:
    return np.frombuffer(bytearray(column.packed), np.uint8)


def read_uints(column: Column) -> NDArray[np.uint32]:
    return np.frombuffer(bytearray(column.packed), "<u4")


def read_ids(column: Column) -> Ints:
    """Ids stay below 2^53, and signed integers do not turn into floats in NumPy arithmetic."""
    return np.frombuffer(bytearray(column.packed), _INT64)


def read_triple(message: arrays_pb2.Vector3) -> Triple:
    return (message.x, message.y, message.z)


def read_bounds(parent: Any, field: str) -> tuple[Triple, Triple] | None:
    if not parent.HasField(field):
        return None
    message = getattr(parent, field)
    return read_triple(message.min), read_triple(message.max)

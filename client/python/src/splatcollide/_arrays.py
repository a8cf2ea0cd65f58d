"""Between whatever arrays callers hold and the wire's packed columns."""

from __future__ import annotations

import operator
import struct
from typing import Any, Callable, NamedTuple, Protocol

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
_pack_float = struct.Struct("<f").pack
_LARGEST_FLOAT32 = float(np.finfo(FLOAT32).max)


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
    # The two commonest cases skip the general checks, which cost more than the packing.
    if type(value) is np.ndarray:
        if value.ndim == 2 and value.shape[1] == width and value.dtype.kind == "f":
            return value.astype(FLOAT32, copy=False).tobytes()
    elif type(value) is float and width == 1 and abs(value) <= _LARGEST_FLOAT32:
        return _pack_float(value)
    return _checked_rows(value, width, name).astype(FLOAT32, copy=False).tobytes()


def pack_bools(value: ArrayLike, name: str) -> bytes:
    return _checked_rows(value, 1, name).astype(np.bool_).tobytes()


def _integers(value: ArrayLike, width: int, dtype: str, name: str, expected: str) -> NDArray[Any]:
    """All rows in one run. A value that the cast would change is refused."""
    value = list(value) if isinstance(value, (set, frozenset)) else value
    array = _checked_rows(value, width, name).ravel()
    with np.errstate(invalid="ignore"):
        result = array.astype(dtype)
    wrong = result != array
    if wrong.any():
        first = wrong.argmax()
        raise InvalidArgument(
            f"{name} row {first // width} {'is' if width == 1 else 'holds'} {array[first]}; "
            f"expected a whole number {expected}"
        )
    return result


def whole_numbers(value: ArrayLike, bits: int, name: str, width: int = 1) -> NDArray[Any]:
    """Rows of `width` unsigned integers."""
    return _integers(value, width, f"<u{bits // 8}", name, f"from 0 to 2^{bits} - 1")


def pack_ids(value: ArrayLike, name: str) -> bytes:
    return whole_numbers(value, 64, name).tobytes()


def optional_ids(value: ArrayLike | None, name: str) -> arrays_pb2.Ids | None:
    return None if value is None else arrays_pb2.Ids(packed=pack_ids(value, name))


class Codec(NamedTuple):
    """What a column holds. `pack` takes the caller's value and its name."""

    width: int
    pack: Callable[[ArrayLike, str], bytes]


NUMBERS = Codec(1, lambda value, name: pack_floats(value, 1, name))
VECTORS = Codec(3, lambda value, name: pack_floats(value, 3, name))
FLAGS = Codec(1, pack_bools)
BITS = Codec(1, lambda value, name: whole_numbers(value, 32, name).tobytes())
WORLDS = Codec(1, lambda value, name: _integers(value, 1, "<i4", name, "up to 65535").tobytes())


def text(value: object, name: str, example: str) -> str:
    if not isinstance(value, str) or any("\ud800" <= letter <= "\udfff" for letter in value):
        raise InvalidArgument(f"{name} is {value!r:.80}; expected text, such as {example!r}")
    return str(value)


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


class Choices:
    """An enum of the wire by lower-case names, such as "gl_log" for DEPTH_ENCODING_GL_LOG."""

    def __init__(self, prefix: str, enum: Any) -> None:
        self._names = {number: key.removeprefix(prefix).lower() for key, number in enum.items()}
        self._numbers = {name: number for number, name in self._names.items()}

    def number(self, value: Any, name: str) -> Any:
        try:
            return self._numbers[value.lower()]
        except (AttributeError, KeyError):
            names = ", ".join(map(repr, list(self._numbers)[1:]))
            raise InvalidArgument(f"{name} is {value!r:.80}; expected one of {names}") from None

    def read(self, column: Column) -> list[str]:
        return [self._names[number] for number in read_uints(column).tolist()]


def unknown_option(name: str, known: Any) -> TypeError:
    return TypeError(f"unexpected keyword argument {name!r}; expected {', '.join(known)}")


# Replies are copied into a bytearray so that callers get arrays that they can write to.


def read_floats(column: Column) -> Floats:
    return np.frombuffer(bytearray(column.packed), FLOAT32)


def read_vectors(column: Column, width: int = 3) -> Floats:
    data = bytearray(column.packed)
    return np.ndarray((len(data) // (4 * width), width), FLOAT32, data)


def read_quaternions(column: Column) -> Floats:
    return read_vectors(column, 4)


def read_bools(column: Column) -> Bools:
    return np.frombuffer(bytearray(column.packed), np.bool_)


def read_bytes(column: Column) -> Bytes:
    return np.frombuffer(bytearray(column.packed), np.uint8)


def read_uints(column: Column) -> NDArray[np.uint32]:
    return np.frombuffer(bytearray(column.packed), "<u4")


def read_ints(column: Column) -> NDArray[np.int32]:
    return np.frombuffer(bytearray(column.packed), "<i4")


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

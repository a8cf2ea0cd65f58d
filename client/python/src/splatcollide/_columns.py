"""Results whose arrays are made from the reply when they are first used."""

from __future__ import annotations

import operator
from typing import Any, Callable, Generic, TypeVar, overload

import numpy as np

from . import _arrays as arrays
from ._arrays import ArrayLike, Ints
from .errors import NotFound

T = TypeVar("T")


class Field(Generic[T]):
    """An attribute that `read` makes from the reply's field at `path`, such as "bodies.ids"."""

    def __init__(self, path: str, read: Callable[[Any], T]) -> None:
        self._find = operator.attrgetter(path)
        self._read = read

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, result: None, owner: type) -> Field[T]: ...

    @overload
    def __get__(self, result: Result, owner: type) -> T: ...

    def __get__(self, result: Result | None, owner: type) -> Field[T] | T:
        if result is None:
            return self
        value = self._read(self._find(result._message))
        setattr(result, self._name, value)  # From now on this hides the descriptor.
        return value


class _Attributes:
    """Owns the real `__dict__`."""


class Result(_Attributes):
    """Holds a message. `vars` and `repr` show all its fields, used or not."""

    def __init__(self, message: Any) -> None:
        self._message = message

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        if hasattr(self, "_message"):  # It has none yet while it is unpickled.
            for owner in reversed(type(self).__mro__):
                for name, attribute in vars(owner).items():
                    if isinstance(attribute, Field):
                        getattr(self, name)
        return super().__dict__

    def __repr__(self) -> str:
        shown = (f"{key}={value!r}" for key, value in vars(self).items() if key[0] != "_")
        return f"{type(self).__name__}({', '.join(shown)})"


class Stamped(Result):
    """Names the frame that an answer used. A `frame_id` of 0 is none."""

    frame_id = Field("frame.frame_id", int)
    producer_frame_id = Field("frame.producer_frame_id", int)
    producer_timestamp = Field("frame.producer_timestamp", float)


def rows_of(ids: ArrayLike, among: Ints, one: str, many: str) -> Any:
    """The row of an id, or the rows of several. `one` and `many` name them in an error."""
    wanted = arrays.to_numpy(ids, "ids")
    missing = wanted[~np.isin(wanted, among)]
    if missing.size:
        raise NotFound(f"{one} {missing[0]} is not among these {many}")
    order = np.argsort(among, kind="stable")
    return order[np.searchsorted(among, wanted, sorter=order)]

"""Requests joined from pieces of protobuf's encoding, for the calls that loops make.

Protobuf merges the occurrences of a message field, so a request may be any run of pieces that each
set one field. All but a column's own bytes then repeats from call to call, and is cached. Building
the same request as a message takes about a third of an empty RPC's time.
"""

from __future__ import annotations

import functools
from typing import Any

_CACHED_PIECES = 1024


def field_header(field_number: int, length: int) -> bytes:
    """The key and varint length that precede a length-delimited field numbered below 16."""
    assert field_number < 16
    header = bytearray([field_number << 3 | 2])
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    header.append(length)
    return bytes(header)


@functools.lru_cache(_CACHED_PIECES)
def headers(message_type: Any, path: str, length: int) -> bytes:
    """What precedes `length` bytes that are the value at a path such as "spheres.radii.packed"."""
    numbers, descriptor = [], message_type.DESCRIPTOR
    for name in path.split("."):
        field = descriptor.fields_by_name[name]
        numbers.append(field.number)
        descriptor = field.message_type
    joined = b""
    for number in reversed(numbers):
        joined = field_header(number, len(joined) + length) + joined
    return joined


def piece(message_type: Any, path: str, value: bytes) -> bytes:
    """Sets bytes, text or an encoded message. A repeated field gains an entry."""
    return headers(message_type, path, len(value)) + value


@functools.lru_cache(_CACHED_PIECES)
def scalars(message_type: Any, **fields: Any) -> bytes:
    """Sets numbers and text that seldom change. None leaves a field unset."""
    return bytes(message_type(**fields).SerializeToString())

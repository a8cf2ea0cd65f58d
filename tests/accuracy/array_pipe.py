"""Named arrays between processes, whatever their versions of NumPy."""

from __future__ import annotations

import io
from typing import IO, Any

import numpy as np


def send(pipe: IO[bytes], arrays: dict[str, Any]) -> None:
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    pipe.write(packed.tell().to_bytes(8, "little") + packed.getvalue())
    pipe.flush()


def receive(pipe: IO[bytes]) -> dict[str, Any] | None:
    """None once the other side has closed."""
    size = int.from_bytes(pipe.read(8), "little")
    return dict(np.load(io.BytesIO(pipe.read(size)))) if size else None

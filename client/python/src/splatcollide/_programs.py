"""Where the server and the scanner are."""

from __future__ import annotations

import importlib.util
import os
import shutil
from pathlib import Path

from .errors import FailedPrecondition


def find_program(name: str) -> str:
    """In SPLATCOLLIDE_BIN_DIR if that is set; else in the wheel, the checkout or on the PATH."""
    if chosen := os.environ.get("SPLATCOLLIDE_BIN_DIR"):
        if found := shutil.which(name, path=chosen):
            return found
        raise FailedPrecondition(f"SPLATCOLLIDE_BIN_DIR is {chosen!r}, which holds no {name}")
    wheel = importlib.util.find_spec("splatcollide_server")
    folders = [Path(wheel.origin).parent / "bin"] if wheel and wheel.origin else []
    checkout = Path(__file__).resolve().parent / "../../../.."
    if (checkout / "CMakePresets.json").exists():
        folders.append(checkout.resolve() / "build/release/bin")
    if found := shutil.which(name, path=os.pathsep.join([*map(str, folders), *os.get_exec_path()])):
        return found
    raise FailedPrecondition(
        f"{name} is not installed. Install the wheel splatcollide_server, which `./dev package` "
        "builds, or set SPLATCOLLIDE_BIN_DIR to the folder that holds the program"
    )

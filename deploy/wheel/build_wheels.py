"""Builds the wheels of the Python client and of the server. `./dev package` runs it."""

from __future__ import annotations

import argparse
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ("splatcollide-server", "splatcollide-scan")
# The dynamic loader and its libraries must be the host's own. The wheel's tag states their version.
HOST_PACKAGE = "libc6"

METADATA = """\
Metadata-Version: 2.1
Name: splatcollide-server
Version: {version}
Summary: The server, the scanner and the viewer of splatcollide, with their libraries
Requires-Python: >=3.9
Requires-Dist: splatcollide=={version}
"""
WHEEL = """\
Wheel-Version: 1.0
Generator: splatcollide
Root-Is-Purelib: false
Tag: py3-none-manylinux_{glibc}_{machine}
"""


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(program: Path) -> dict[str, Path]:
    """All that the program loads, directly or not, by the name under which it asks for each."""
    listing = run("ldd", program)
    if "not found" in listing:
        sys.exit(f"{program} lacks libraries:\n{listing}")
    return {name: Path(file) for name, file in re.findall(r"(\S+) => (/\S+)", listing)}


def debian_packages_of(libraries: Iterable[Path]) -> dict[str, str]:
    """By file name. A package may list its library under /lib or under /usr/lib."""
    listing = run("dpkg-query", "--search", *(f"*/{f.parent.name}/{f.name}" for f in libraries))
    return {Path(line.split()[-1]).name: line.split(":")[0] for line in listing.splitlines()}


def stage_programs(bin_dir: Path, package: Path) -> None:
    """The layout of an installation, in which the server finds its viewer."""
    for folder in ("bin", "lib", "licenses"):
        (package / folder).mkdir(parents=True)
    libraries: dict[str, Path] = {}
    for name in PROGRAMS:
        libraries |= libraries_of(bin_dir / name)
        program = package / "bin" / name
        run("strip", "-o", program, bin_dir / name)
        # Unlike a RUNPATH, an RPATH holds for the libraries' own libraries too.
        run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", program)
    owners = debian_packages_of(libraries.values())
    for name, library in libraries.items():
        owner = owners[library.name]
        if owner != HOST_PACKAGE:
            shutil.copyfile(library, package / "lib" / name)
            shutil.copyfile(f"/usr/share/doc/{owner}/copyright", package / "licenses" / owner)
    shutil.copytree(ROOT / "client/typescript/dist/viewer", package / "share/splatcollide/viewer")
    (package / "__init__.py").write_text('"""The programs that `splatcollide.serve` runs."""\n')


def build_server_wheel(bin_dir: Path, out: Path, scratch: Path) -> None:
    version = run(bin_dir / PROGRAMS[0], "--version").split()[1]
    stage_programs(bin_dir, scratch / "splatcollide_server")
    info = scratch / f"splatcollide_server-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(METADATA.format(version=version))
    glibc = platform.libc_ver()[1].replace(".", "_")
    (info / "WHEEL").write_text(WHEEL.format(glibc=glibc, machine=platform.machine()))
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", out, scratch)


def build_client_wheel(out: Path, scratch: Path) -> None:
    """From a copy, as setuptools litters the folder that it builds in."""
    litter = shutil.ignore_patterns("__pycache__", "*.egg-info", "build")
    shutil.copytree(ROOT / "client/python", scratch, ignore=litter)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", out, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin_dir", type=Path, help="holds the built programs")
    parser.add_argument("out", type=Path, help="gets the wheels")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        build_server_wheel(args.bin_dir, args.out, Path(scratch, "server"))
        build_client_wheel(args.out, Path(scratch, "client"))


if __name__ == "__main__":
    main()

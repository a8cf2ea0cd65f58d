"""The version of the package, and of the programs: CMake reads this file."""

__version__ = "0.1.0"

"""Finds the C++ compiler."""

import os
import platform
import shlex
import shutil
import sys
from importlib.util import find_spec

from kyberbench.harness.model.errors import MachineFault
from kyberbench.harness.tools.process import program_version


def compiler() -> list[str]:
    """The command that compiles C++: $CXX, the system's, or the one in the ziglang wheel."""
    if chosen := os.environ.get("CXX", "").strip():
        try:
            return [chosen] if shutil.which(chosen) else split_command(chosen, sys.platform)
        except ValueError as error:
            raise MachineFault(f"CXX is not a command ({error}): {chosen}") from error
    for name in ("c++", "g++", "clang++"):
        if shutil.which(name):
            return [name]
    if find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "c++"]
    raise MachineFault("simulation needs a C++ compiler: install one, or run 'pip install ziglang'")


def compiler_identity() -> list[str]:
    """What decides the programs that it makes, without the place where it is installed."""
    program, *arguments = compiler()
    return [program_version(program, *arguments), *arguments, sys.platform, platform.machine()]


def split_command(command: str, system: str) -> list[str]:
    """The words of a command. On Windows, a backslash or an apostrophe is part of a path."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if system == "win32":
        words.escape, words.quotes = "", '"'
    return list(words)

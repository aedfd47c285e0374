"""A test that lacks a program is skipped, except in CI, which installs them all."""

import os
import shutil

import pytest


def require(is_installed, name):
    if not is_installed:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def program(*names):
    """The path of the first of these programs that is installed."""
    path = next(filter(None, map(shutil.which, names)), None)
    require(path, names[0])
    return path

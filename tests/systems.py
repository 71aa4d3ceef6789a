"""What differs between systems, for the tests."""

import os
import shlex
import sys

import pytest

ON_WINDOWS = sys.platform == "win32"
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
needs_signals = pytest.mark.skipif(ON_WINDOWS, reason="Windows lacks these signals.")


def words_of(command):
    """Split a command that viswords printed."""
    if ON_WINDOWS:
        return [word.strip('"') for word in shlex.split(command, posix=False)]
    return shlex.split(command)

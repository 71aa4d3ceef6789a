"""Wildcards on Windows, whose shells leave them to the program."""

import glob
from collections.abc import Iterable, Iterator

from viswords.runtime.files import expand_home
from viswords.shell_command import path_argument


def expand_wildcards(arguments: Iterable[str]) -> Iterator[str]:
    """Replace each argument that has * or ? with its matches, if it has any.

    Windows allows neither sign in a name. It does allow brackets, % and $, so these stay as typed.
    """
    for argument in arguments:
        matches = []
        if "*" in argument or "?" in argument:
            pattern = expand_home(argument).replace("[", "[[]")
            matches = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        yield from map(path_argument, matches) if matches else [argument]

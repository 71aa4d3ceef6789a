"""Commands for the user to paste into a shell."""

import re
import shlex
import sys
from collections.abc import Iterable, Sequence

from viswords.settings import FLAGS, Settings

_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:-]+")


def command_line(words: Iterable[str]) -> str:
    """Quote for a POSIX shell, or on Windows for both cmd.exe and PowerShell."""
    if sys.platform == "win32":
        return " ".join(map(_quoted_for_windows, words))
    return shlex.join(words)


def _quoted_for_windows(word: str) -> str:
    # subprocess.list2cmdline would leave bare what only shells mind, such as & ( ) and commas.
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Backslashes count double before a quote, and both shells read two quotes as one.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'


def path_argument(path: object) -> str:
    """A name that starts with a dash would be read as an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def train_command(
    settings: Settings, data: Sequence[str] = ("DATA",), output: str = "model.vw"
) -> str:
    """`data` is the DATA argument and its options. What only Python can set ends as a comment."""
    preset = Settings.of(settings.preset, features=settings.features, encoding=settings.encoding)
    words = ["viswords", "train", path_argument(data[0]), *data[1:], "-o", path_argument(output)]
    if settings.preset != "default":
        words += ["--preset", settings.preset]
    python_only, chosen_first = [], ("features", "encoding")
    for name, value in vars(settings).items():
        if value == getattr(Settings.of(settings.preset) if name in chosen_first else preset, name):
            continue
        if name not in FLAGS or (name == "features" and not _is_nameable(value)):
            python_only.append(f"{name}={value!r}")
        elif isinstance(value, bool):
            words.append(FLAGS[name] if value else FLAGS[name].replace("--", "--no-"))
        else:
            words += [FLAGS[name], _as_typed(name, value)]
    gap = "\n" if sys.platform == "win32" else "  "  # cmd.exe would pass a comment on as arguments
    comment = f"{gap}# and in Python: {', '.join(python_only)}" if python_only else ""
    return command_line(words) + comment


def _is_nameable(features: object) -> bool:
    names = features if isinstance(features, tuple) else (features,)
    return all(isinstance(name, str) and name != "precomputed" for name in names)


def _as_typed(name: str, value: object) -> str:
    if name == "keep" and isinstance(value, float):
        return f"{100 * value:.10g}%"
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return "none" if value is None else str(value)

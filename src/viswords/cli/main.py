"""The `viswords` command. Commands import the heavy libraries only when they run."""

import contextlib
import errno
import gc
import importlib
import logging
import os
import signal
import sys
import warnings
from typing import NoReturn

import click

from viswords import __version__
from viswords.errors import ViswordsError, ViswordsWarning

_COMMANDS = (
    "demo", "check", "train", "predict", "evaluate", "encode", "info", "report", "explain", "split",
    "map", "compare", "reproduce", "index", "search", "tiles", "cache",
)  # fmt: skip


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"viswords.cli.{name}"), name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        logger, handler = logging.getLogger("viswords"), _Notes()
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", ViswordsWarning)
                warnings.showwarning = lambda message, *_, **__: _note(f"Warning: {message}")
                return super().invoke(ctx)
        except ViswordsError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(
                "Out of memory. Lower --max-size, --words or --jobs."
            ) from None
        finally:
            logger.removeHandler(handler)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _note(record.getMessage())


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="viswords")
def viswords() -> None:
    """Turn a folder of labelled images into a small, fast, explainable classifier.

    \b
    Examples:
      viswords demo
      viswords train photos/train -o model.vw
      viswords evaluate model.vw photos/test
      viswords predict model.vw new_photos/
    """


def main() -> NoReturn:
    # Our own threads fill the cores, and starting BLAS's would only slow the imports.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # importing numba makes many objects and no garbage
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # a bad file gets our own message
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 1
    with contextlib.suppress(OSError):  # standard error may be a closed pipe too
        status = _run()
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)  # without waiting for a thread that is deep in an image


def _run() -> int:
    try:
        status = viswords.main(_arguments(), prog_name="viswords", standalone_mode=False) or 0
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort, KeyboardInterrupt:
        _note("Stopped.")
        status = 128 + signal.SIGINT
    except OSError as error:
        if not _is_closed_pipe(error):
            _note(f"Error: {error}.")
        status = 1
    except SystemExit as stop:
        status = stop.code
    return int(status)


def _arguments() -> list[str]:
    """Left to find them itself, click on Windows would take p[1].jpg to mean p1.jpg."""
    if sys.platform == "win32":
        from viswords.cli.wildcards import expand_wildcards

        return list(expand_wildcards(sys.argv[1:]))
    return sys.argv[1:]


def _is_closed_pipe(error: OSError) -> bool:
    if sys.platform == "win32" and error.errno == errno.EINVAL:
        # This is all that Windows says of a write to a pipe whose reader has gone.
        return error.filename is None and not sys.stdout.isatty()
    return isinstance(error, BrokenPipeError)

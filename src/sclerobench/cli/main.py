"""Assembles the commands, and turns errors into one line and an exit status."""

import gc
import glob
import io
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import Annotated

import typer

from sclerobench.cli import commands
from sclerobench.cli.output import Status
from sclerobench.core.errors import BenchError

_ORDER = (
    "list",
    "run",
    "score",
    "train",
    "compare",
    "gate",
    "agree",
    "review",
    "report",
    "leaderboard",
)
_LIBRARY_SETTINGS = {
    # We name each damaged image ourselves, and OpenCV's remarks on a TIFF's tags are no news.
    "OPENCV_LOG_LEVEL": "SILENT",
    # A thread that spins while it waits takes the core from one that has work.
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN": "0",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER": "0",
}
_ONLY_IN_FULL_INSTALL = {
    *("torch", "torchvision", "timm", "mmcv", "mmdet", "mmengine", "mmseg"),
    *("pandas", "sklearn"),
}


def _typer(module: ModuleType) -> typer.Typer:
    # Plain help, because rich's takes longer to import than all the rest.
    return typer.Typer(
        help=module.__doc__,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def _group(words: list[str]) -> typer.Typer:
    """A command for each module, or a group where it has `COMMANDS`.

    If the words name a command, only that one is built: all of them take a tenth of a second.
    """
    group, (first, second, *_) = _typer(commands), [*words, "", ""]
    modules = [each.name for each in pkgutil.iter_modules(commands.__path__)]
    modules = [first] if first in modules else modules
    for name in dict.fromkeys([*(name for name in _ORDER if name in modules), *modules]):
        module = import_module(f"{commands.__name__}.{name}")
        if several := getattr(module, "COMMANDS", None):
            group.add_typer(subgroup := _typer(module), name=name)
            for command in [each for each in several if each.__name__ == second] or several:
                subgroup.command()(command)
        else:
            group.command(name)(module.command)
    return group


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sclerobench {version('sclerobench')}")
        raise typer.Exit


def _root(
    debug: Annotated[bool, typer.Option("--debug", help="Show an error's traceback.")] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Score, compare and run the image models of fisheries and reef science."""


def program() -> None:
    """`bench` itself. These settings are for a process that is ours alone."""
    # Importing torch makes millions of objects. Looking them over again and again, and freeing
    # them on the way out, took two fifths of a short command's time.
    gc.set_threshold(30_000)
    # A console that lacks a letter of the user's text must not cost them the result.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for name, value in _LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    try:
        main(list(_with_wildcards(sys.argv[1:])) if os.name == "nt" else None)
    finally:
        gc.freeze()


def _with_wildcards(arguments: list[str]) -> Iterator[str]:
    """Windows' shells leave `*` and `?` to the program. Brackets there are only part of a name."""
    for flag, argument in pairwise(["", *arguments]):
        is_wild = flag != "--specimen" and ("*" in argument or "?" in argument)
        found = glob.glob(argument.replace("[", "[[]")) if is_wild else []  # noqa: PTH207
        yield from sorted(found) or [argument]


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit with its status."""
    given = sys.argv[1:] if arguments is None else arguments
    # --debug is taken out here so that it may stand anywhere on the line.
    words = [argument for argument in given if argument != "--debug"]
    app = _group(words)
    app.callback(help=_root.__doc__)(_root)
    try:
        with _process_group():
            app(words, prog_name="bench")
    except Exception as error:
        if "--debug" in given:
            raise
        # Even a fault of ours exits with 2: Python's own 1 would read as a gate's FAIL.
        print(_fitted(f"error: {_cause(error)}"), file=sys.stderr)
        sys.exit(Status.BAD_INPUT)


def _process_group() -> AbstractContextManager[None]:
    """Under torchrun, only the first process runs the command. The others help it to train."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return nullcontext()
    from sclerobench.zoo.training.distributed import process_group

    return process_group()


def _fitted(message: str) -> str:
    """Wrapped for a person to read, but one line in a log, where a script may search for it."""
    if not sys.stderr.isatty():
        return message
    from sclerobench.reports.document import wrapped

    return wrapped(message)


def _cause(error: Exception) -> str:
    message = " ".join(str(error).splitlines())
    if isinstance(error, BenchError):
        return message
    if isinstance(error, ModuleNotFoundError) and error.name in _ONLY_IN_FULL_INSTALL:
        return (
            f"This needs {error.name}, which the light install leaves out. Make a new environment, "
            "and run `pip install .` in sclerobench's folder."
        )
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else message
    return f"unexpected {type(error).__name__}: {message} (--debug shows where)."

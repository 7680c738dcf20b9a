"""Implements the `absc` command. Results go to stdout, and progress and warnings to stderr.

Each command is a module with a docstring for its help, `add_flags` and `run`. It imports what needs torch inside `run`,
so that `--help` and `convert` start without it.
"""

import logging
import os
import shlex
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from absc import __version__
from absc.cli import (
    analyze,
    convert,
    distill,
    evaluate,
    experiment,
    explain,
    export,
    predict,
    push,
    report,
    review,
    serve,
    topics,
    train,
)
from absc.utils.keywords import naming_flags
from absc_preprocessing.errors_absc import InputError

COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        analyze,
        train,
        evaluate,
        predict,
        report,
        topics,
        review,
        explain,
        experiment,
        distill,
        export,
        serve,
        push,
        convert,
    )
}


class CommandParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def build_parser() -> ArgumentParser:
    parser = CommandParser(prog="absc", description="Aspect-based sentiment with syntax-aware transformers.")
    parser.add_argument("--version", action="version", version=f"syntax-absc {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_flags(commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False))
    return parser


def run(argv: list[str]) -> None:
    # argparse would take the value of one of Trainer's flags for an optional recipe, so that is set aside first.
    has_recipe = len(argv) > 1 and argv[0] == "train" and not argv[1].startswith("-")
    options, others = build_parser().parse_known_args([argv[0], *argv[2:]] if has_recipe else argv)
    if options.command == "train":
        train.run(argv[1] if has_recipe else None, options, others, argv)
    elif options.command == "experiment":
        experiment.run(options, others)
    elif options.command == "distill":
        distill.run(options, others, argv)
    elif others:
        raise InputError(f"unrecognized arguments: {shlex.join(others)}. See `absc {options.command} --help`.")
    else:
        COMMANDS[options.command].run(options)


@contextmanager
def messages_on_stderr() -> Iterator[None]:
    handler = logging.StreamHandler()
    logger = logging.getLogger("absc")
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.WARNING)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"absc: warning: {message}", file=sys.stderr)
            yield
    finally:
        logger.removeHandler(handler)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with messages_on_stderr(), naming_flags():
            run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"absc: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0

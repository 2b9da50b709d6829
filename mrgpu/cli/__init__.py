"""The `mrgpu` command. Each subcommand is a module with `configure(parser)` and `run(arguments)`.

Those modules import the product inside `run`, so that `--help` answers at once.
"""

import argparse
import sys
from collections.abc import Sequence

from mrgpu import __version__
from mrgpu.cli import (
    benchmark,
    compare,
    demo,
    doctor,
    evaluate,
    export,
    mosaic,
    report,
    review,
    screen,
    train,
)
from mrgpu.core.progress import show_log
from mrgpu.errors import MrgpuError

_COMMANDS = (
    demo,
    screen,
    report,
    review,
    export,
    mosaic,
    compare,
    train,
    evaluate,
    benchmark,
    doctor,
)
BAD_USAGE = 2
INTERRUPTED = 130


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mrgpu",
        description="Screen fundus photographs for the signs of malarial retinopathy. "
        "Research software: a negative result is never a reason to withhold treatment.",
    )
    parser.add_argument("--version", action="version", version=f"mrgpu {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    show_log()
    try:
        return int(arguments.run(arguments))
    except (MrgpuError, OSError) as error:
        print(f"mrgpu: {error}", file=sys.stderr)
        return BAD_USAGE
    except KeyboardInterrupt:
        return INTERRUPTED

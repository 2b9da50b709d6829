"""Options that several commands share."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrgpu.core import options
from mrgpu.core.parallel import limit_libraries
from mrgpu.errors import MrgpuError

if TYPE_CHECKING:
    from mrgpu.archive.work import Examiner
    from mrgpu.screening.screener import Screener


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, got {text!r}")
    return int(text)


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    return name.strip().casefold(), value.strip()


class Assignments(argparse.Action):
    """Gathers an option's names and values in a dictionary, however often it is given."""

    def __call__(self, _: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        gathered = dict(getattr(namespace, self.dest))
        for name, value in values:
            if gathered.setdefault(name, value) != value:
                raise argparse.ArgumentError(self, f"{name} is given twice")
        setattr(namespace, self.dest, gathered)


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=positive, metavar="N", help="default: all cores")


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=options.DEVICES, default="auto")
    add_threads_option(parser)


def add_screener_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="PATH", help="default: the built-in model")
    add_device_options(parser)
    parser.add_argument(
        "--method",
        choices=options.METHODS,
        default="default",
        help="2012 and 2017 run that paper's classifiers alone",
    )
    parser.add_argument(
        "--operating-point",
        choices=options.OPERATING_POINTS,
        default="specific",
        help="flag few healthy eyes (the default), or miss few diseased ones",
    )
    parser.add_argument(
        "--field-degrees", type=float, metavar="DEGREES", help="the camera's field of view"
    )
    parser.add_argument("--knn-engine", choices=options.KNN_ENGINES, default="mrgpu")


def add_column_option(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--column",
        nargs="+",
        type=assignment,
        action=Assignments,
        default={},
        metavar="ROLE=HEADING",
        help="your own heading for a column, as in patient='Study ID'",
    )


def add_threshold_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        nargs="+",
        type=_threshold,
        action=Assignments,
        default={},
        metavar="SIGN=VALUE",
        help="find this sign where its score is over VALUE, as in hemorrhage=0.8",
    )


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    """For deciding a finished run again."""
    parser.add_argument(
        "--operating-point",
        choices=options.OPERATING_POINTS,
        help="decide the run again at this operating point, with no screening",
    )
    add_threshold_option(parser)


def open_screener(arguments: argparse.Namespace) -> "Screener":
    """The screener that the options ask for."""
    from mrgpu.screening.screener import Screener

    limit_libraries()
    try:
        return Screener(
            arguments.model, arguments.device, threads=arguments.threads, **_settings(arguments)
        )
    except ValueError as error:
        raise MrgpuError(str(error)) from error


def make_examiner(arguments: argparse.Namespace) -> tuple["Examiner", int]:
    """What workers need for the screening that the options ask for, and this machine's threads."""
    from mrgpu.archive.work import Examiner, record_of
    from mrgpu.screening.device import thread_budget

    if arguments.field_degrees is not None:
        try:
            options.check_field_degrees(arguments.field_degrees)
        except ValueError as error:
            raise MrgpuError(str(error)) from error
    model = arguments.model and arguments.model.absolute()
    examiner = Examiner(model, arguments.device, record_of(model, _settings(arguments)))
    return examiner, thread_budget(arguments.threads)


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("method", "operating_point", "field_degrees", "knn_engine")
    return {name: getattr(arguments, name) for name in names}


def _threshold(text: str) -> tuple[str, float]:
    sign, value = assignment(text)
    with suppress(ValueError):
        if 0 < float(value) < 1:
            return sign.removesuffix("_score"), float(value)
    raise argparse.ArgumentTypeError(f"expected a score above 0 and below 1, got {text!r}")

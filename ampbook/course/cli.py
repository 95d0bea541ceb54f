"""The `ampbook` command: argument parsing, error reporting and the exit status."""

import argparse
import io
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

from ampbook.course import commands
from ampbook.course.console import print_message
from ampbook.course.errors import CourseError, describe_os_error
from ampbook.course.execution.limits import Limits
from ampbook.course.submissions.layout import Layout

EXIT_FAILURE = 1
EXIT_INTERRUPTED = 128 + signal.SIGINT  # the shell's convention
MAX_OPTION_VALUE = 10_000_000  # above any real limit, and too small to overflow setrlimit


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names outside the locale's encoding
    # jsonschema imports it if it can, which takes over a second. No notebook's schema needs it.
    sys.modules.setdefault("rfc3987_syntax", cast(Any, None))
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.run_command(arguments)
    except ModuleNotFoundError as error:
        _print_error(
            f"this command needs the course tools, and {error.name} is not installed. "
            'In your clone of the book, run: python -m pip install -e ".[course]"'
        )
        return EXIT_FAILURE
    except (CourseError, OSError) as error:
        _print_error(error)
        return EXIT_FAILURE
    except KeyboardInterrupt:
        _print_error("interrupted; run the same command to continue")
        return EXIT_INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0


def _print_error(error: Exception | str) -> None:
    message = describe_os_error(error) if isinstance(error, OSError) else error
    print_message(f"ampbook: {message}", sys.stderr)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("ampbook", description="Check, release and grade assignments.")
    subparsers = parser.add_subparsers(required=True, dest="command")

    def add_command(
        name: str, run_command: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary)
        subparser.set_defaults(run_command=run_command)
        subparser.add_argument(
            "--out",
            dest="output_directory",
            type=Path,
            required=True,
            metavar="DIR",
            help="the output directory",
        )
        return subparser

    check = subparsers.add_parser("check", help="run your own notebook, and report each check")
    check.set_defaults(run_command=commands.run_check)
    check.add_argument("notebook", type=Path, help="a filled-in handout, such as ps1.ipynb")
    _add_source_option(check)

    release = add_command("release", commands.run_release, "write the students' notebooks")
    _add_source_option(release)
    _add_limit_options(release)

    grade = add_command("grade", commands.run_grade, "write a gradebook and feedback pages")
    _add_assignment_argument(grade)
    _add_source_option(grade)
    _add_grade_arguments(grade)

    hand_ins = add_command(
        "hand-ins", commands.run_hand_ins, "list a student's submissions, or pick one"
    )
    _add_assignment_argument(hand_ins)
    hand_ins.add_argument("student", help="as named in grades.csv")
    hand_ins.add_argument("--pick", type=int, metavar="N", help="make submission N count")

    export = add_command("export", commands.run_export, "fill in a sheet from Canvas or Moodle")
    _add_assignment_argument(export)
    export.add_argument("sheet", type=Path, help="Canvas's gradebook or Moodle's worksheet, as CSV")
    export.add_argument("--column", help="the heading to fill in (default: the assignment's)")
    export.add_argument("--scale", action="store_true", help="rescale to the sheet's maximum")

    gradescope = add_command(
        "gradescope", commands.run_gradescope, "write an autograder for Gradescope"
    )
    _add_assignment_argument(gradescope)
    _add_source_option(gradescope)
    return parser


def _add_assignment_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "assignment", type=lambda name: name.removesuffix(".ipynb"), help="such as ps1"
    )


def _add_source_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        type=Path,
        metavar="PATH",
        help=f"a solved notebook, or a directory of them (default: {commands.DEFAULT_SOURCE})",
    )


def _add_grade_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An assignment's source and limits are saved as the defaults of later runs."
    parser.add_argument(
        "submissions",
        type=Path,
        help="a directory or zip of <student>.ipynb, or of students' directories",
    )
    _add_limit_options(parser)
    parser.add_argument(
        "--jobs",
        type=_parse_positive_number,
        metavar="N",
        help="submissions to run at once (default: one for each core)",
    )
    parser.add_argument(
        "--layout",
        type=Layout,
        choices=list(Layout),
        help="how the names identify students (default: detected from the whole batch)",
    )
    parser.add_argument(
        "--owner",
        nargs=2,
        action="append",
        default=[],
        metavar=("FILE", "STUDENT"),
        help="give a file or directory of the batch to a student; can be repeated",
    )
    parser.add_argument("--force", action="store_true", help="run unchanged submissions again")
    parser.add_argument(
        "--no-sandbox", action="store_true", help="give students' code your files and network"
    )


def _add_limit_options(parser: argparse.ArgumentParser) -> None:
    for option, metavar, description in [
        ("--time-limit", "SECONDS", f"for one cell (default: {Limits.cell_seconds})"),
        ("--memory-limit", "MB", f"for one notebook (default: {Limits.memory_megabytes})"),
    ]:
        parser.add_argument(option, type=_parse_positive_number, metavar=metavar, help=description)


def _parse_positive_number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = 0
    if not 0 < value < MAX_OPTION_VALUE:
        raise argparse.ArgumentTypeError(
            f"must be a positive number below {MAX_OPTION_VALUE:,}, got {text!r}"
        )
    return value

"""The entry point of the `triarbor` command, and its exit statuses."""

import gc
import sys
import warnings
from collections.abc import Sequence

from triarbor.cli.output import format_command, format_flag, print_notices
from triarbor.cli.parser import COMMANDS, build_parser
from triarbor.cli.streams import GuardedWriter, OutputAborted, guard_standard_streams
from triarbor.errors import FileProblemsError, InputError, Message
from triarbor.utils.progress import report_progress

_EXIT_SUCCESS = 0
_EXIT_ERROR = 2  # the same as argparse's for a usage error
_EXIT_INTERRUPTED = 130  # 128 + SIGINT
_EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE

# Imports allocate many objects and no garbage, so frequent garbage collection only slows start-up.
_GC_THRESHOLD = 200_000


def run_console_script() -> int:
    """Call `main` with the garbage collector tuned for a process that exits afterwards."""
    gc.set_threshold(_GC_THRESHOLD)
    exit_status = main()
    gc.freeze()  # spares the interpreter a full collection at exit
    return exit_status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv[1:]`, and return its exit status.

    `--help` and usage errors raise argparse's `SystemExit`, unless standard output has failed.
    """
    with guard_standard_streams() as stdout_writer:
        try:
            exit_status = _run_command(arguments, stdout_writer)
        except OutputAborted:
            exit_status = _EXIT_SUCCESS
        except SystemExit:
            sys.stdout.flush()
            if stdout_writer.error is None:
                raise
            exit_status = _EXIT_SUCCESS
        stdout_writer.aborts_on_error = False
        sys.stdout.flush()
        # The command's failure takes precedence over that of standard output.
        if isinstance(stdout_writer.error, BrokenPipeError):  # as after `| head`
            return exit_status or _EXIT_BROKEN_PIPE
        if stdout_writer.error:
            print_notices(f"error: Cannot write to standard output: {stdout_writer.error.strerror}.")
            return exit_status or _EXIT_ERROR
        return exit_status


def _run_command(arguments: Sequence[str] | None, stdout_writer: GuardedWriter) -> int:
    """Parse `arguments` and call the command's handler. Report an `InputError` or an interrupt without a traceback."""
    options = build_parser().parse_args(arguments)
    # A command that writes files must finish them even if standard output fails.
    writes_files = getattr(options, "output", None) or getattr(options, "report", None)
    stdout_writer.aborts_on_error = not writes_files
    try:
        with warnings.catch_warnings(), report_progress():
            warnings.showwarning = _print_warning
            handler = COMMANDS[options.command].load_handler()
            handler(options)
    except FileProblemsError as error:
        print_notices(*(Message("error: ", problem) for problem in error.problems))
        command = format_command(sys.argv[1:] if arguments is None else arguments, error.remedies)
        print_notices(f"This command settles {'them all' if len(error.problems) > 1 else 'that'}: {command}")
        return _EXIT_ERROR
    except InputError as error:
        print_notices(f"error: {error.message.format_text(format_flag)}")
        return _EXIT_ERROR
    except KeyboardInterrupt:
        print_notices("interrupted")
        return _EXIT_INTERRUPTED
    return _EXIT_SUCCESS


def _print_warning(message: Warning | str, *_args: object, **_kwargs: object) -> None:
    """Replace `warnings.showwarning`, omitting the warning's category and source location."""
    print_notices(str(message))

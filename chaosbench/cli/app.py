"""The `chaosbench` program. Commands import what they need only when they run, so that --help is quick."""

import io
import pkgutil
import signal
import sys
import traceback
from importlib import import_module
from typing import Annotated

import typer

import chaosbench
from chaosbench.cli import commands
from chaosbench.cli.options import PANELS
from chaosbench.errors import BadInput, Exit, RunStopped
from chaosbench.report.words.printable import printable
lazy from chaosbench.privacy.redact import Redactor

_MOST_PROBLEMS = 50


def _print_version(asked: bool) -> None:
    if asked:
        print(f"chaosbench {chaosbench.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find how, and at what noise ratio, a tool-using agent breaks. Start with: chaosbench probe"""


def build() -> typer.Typer:
    app = typer.Typer(callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    app.registered_commands.sort(key=lambda command: PANELS.index(str(command.rich_help_panel)))
    return app


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # CI cancels a job with it
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks Chinese must not cost the result
    try:
        build()(prog_name="chaosbench")
    except BadInput as bad:
        left_out = len(bad.problems) - _MOST_PROBLEMS
        lines = [f"error: {problem}" for problem in bad.problems[:_MOST_PROBLEMS]]
        _fail(Exit.BAD_INPUT, *lines, *([f"... and {left_out:,} more"] if left_out > 0 else []))
    except KeyboardInterrupt:  # before any command began
        sys.exit(Exit.INTERRUPTED)
    except RunStopped as stopped:
        _fail(Exit.COULD_NOT_TELL, "stopped: " + "\n".join(stopped.problems))
    except OSError as error:
        _fail(Exit.COULD_NOT_TELL, f"stopped: {error}")
    except Exception:  # Python's own exit code, 1, would read as a failed gate
        _fail(Exit.COULD_NOT_TELL, "chaosbench itself broke, which is a bug:", traceback.format_exc())


def _fail(code: Exit, *lines: str) -> None:

    print(printable(Redactor().label("\n".join(lines))), file=sys.stderr)
    sys.exit(code)

"""The `sessionguard` command. Errors are caught once, here."""

import atexit
import gc
import os
import sqlite3
import sys
from importlib import import_module
from typing import Annotated

import typer

from sessionguard import __version__
from sessionguard.cli.output import notice
from sessionguard.errors import UserError

VERBS = ("watch", "status", "audit", "show", "snooze", "check", "rules", "install", "doctor", "task", "demo")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sessionguard {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Keeps AI agents from freezing themselves: spots loops, stops them, and tells a person."""


def build(arguments: list[str]) -> typer.Typer:
    """Each verb is a module with a `command`. Only the one in use is imported."""
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for verb in arguments[:1] if arguments and arguments[0] in VERBS else VERBS:
        command = import_module(f"sessionguard.cli.{verb}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=verb)
        else:
            app.command(verb)(command)
    return app


def _tune_memory() -> None:
    # Collecting during the imports and again at the end costs a short command a tenth of its time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # glibc keeps twice the largest block that it has freed. Without this, it hands back and faults in each batch anew.
    bytes(4 * 2**20)


def main() -> None:
    _tune_memory()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        try:
            build(sys.argv[1:])(prog_name="sessionguard")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has what it wanted. Point stdout elsewhere, or Python complains as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        notice(f"error: {error}")
        sys.exit(2)
    except Exception as error:
        if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
            from sessionguard.config.paths import state_file

            notice(f"error: {state_file()}: {error}. Run `sessionguard doctor`.")
            sys.exit(2)
        import traceback

        traceback.print_exc()
        notice("this is a bug in sessionguard. Please report it with the text above.")
        sys.exit(3)

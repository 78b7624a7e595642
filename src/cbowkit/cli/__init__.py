"""The `cbowkit` command: argument parsing and printing."""

import atexit
import gc
import sys
import warnings
from typing import Annotated

import typer

import cbowkit
from cbowkit.cli import inspecting, phrases, querying, training
from cbowkit.cli.output import complain

app = typer.Typer(
    help="Train word2vec vectors, and use them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    training.train,
    training.demo,
    training.encode,
    phrases.phrases,
    querying.similar,
    querying.analogy,
    querying.predict,
    querying.evaluate,
    querying.plot,
    inspecting.convert,
    inspecting.info,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cbowkit {cbowkit.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    warnings.showwarning = lambda message, *_, **__: complain("warning", message)


def main() -> None:
    """Run the command. An error is one line on standard error, and a non-zero exit."""
    # Collecting among the objects that imports make would take a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="cbowkit", standalone_mode=False))
    except typer.TyperException as error:
        complain("error", f"{error.format_message()} See --help.")
        sys.exit(2)
    except (
        ValueError,
        TypeError,
        KeyError,
        OSError,
        MemoryError,
        ImportError,
        RuntimeError,
    ) as error:
        complain("error", error)
        sys.exit(1)

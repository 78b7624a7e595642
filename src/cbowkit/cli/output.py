"""Printing: tables for people and JSON for programs."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from cbowkit.files.streams import is_standard_output
from cbowkit.text.display import visible

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def complain(level: str, message: object) -> None:
    print(f"cbowkit: {level}: {visible(message)}", file=sys.stderr)


def apart_from(output: Path | None) -> AbstractContextManager[Any]:
    """A context in which printing goes to standard error, if `output` is standard output."""
    return redirect_stdout(sys.stderr if output and is_standard_output(output) else sys.stdout)


def print_json(value: Any) -> None:
    print(json.dumps(_without_nan(value)))


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut, wrapped or read as markup."""
    from rich.cells import cell_len

    lines = [[visible(cell) for cell in row] for row in [header, *rows] if row]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        print("  ".join(cells).rstrip())

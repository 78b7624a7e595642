"""The arguments and options of every command that reads a corpus."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Sources = Annotated[
    list[str],
    Argument(
        metavar="CORPUS...",
        help="Text files or tables (compressed or not), folders, .npy id arrays, an encoded "
        "corpus, or -.",
    ),
]
Column = Annotated[
    str | None,
    Option(help="The column to read from CSV, TSV, JSON Lines or Parquet: text, tokens or items."),
]
Group = Annotated[
    str | None, Option(help="In an event log, the column that says whose sentence a row is in.")
]
Order = Annotated[
    str | None, Option(help="The column that orders a group's rows.", show_default="file order")
]
Format = Annotated[
    str | None,
    Option(help="Read a table without --column: lines as plain text, or rows of ids."),
]
Tokenizer = Annotated[
    str | None, Option(help="whitespace, words, char or ja.", show_default="whitespace")
]
Encoding = Annotated[str | None, Option(help="Of the text, such as cp932.", show_default="utf-8")]
Normalize = Annotated[str | None, Option(help="NFC or NFKC.", show_default="NFC")]
PadId = Annotated[int | None, Option(help="The id that is padding in .npy arrays.")]
Workers = Annotated[int | None, Option(help="Threads.", show_default="all cores")]


def input_paths(corpus: list[str]) -> list[Path]:
    from cbowkit.text.sources import inputs_of

    for name in corpus:
        if name != "-" and not Path(name).expanduser().exists():
            raise FileNotFoundError(f"no file {name!r}")
    return inputs_of(corpus)


def source_of(corpus: list[str], options: dict[str, Any]) -> Any:
    """The paths, or the table in them. Takes the options that name columns out of `options`."""
    from cbowkit.text.tables.table import Table

    names = [options.pop(option, None) for option in ("column", "group", "order")]
    return corpus if names == [None] * 3 else Table(corpus, *names)

"""The command that finds phrases."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import cbowkit
from cbowkit.cli.output import Json, apart_from, print_json, print_table
from cbowkit.cli.querying import Topn
from cbowkit.cli.sources import (
    Column,
    Encoding,
    Format,
    Group,
    Normalize,
    Order,
    PadId,
    Sources,
    Tokenizer,
    Workers,
    input_paths,
    source_of,
)
from cbowkit.files.writing import check_output


def phrases(
    corpus: Sources,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save all the phrases in this file, or -.")
    ] = None,
    topn: Topn = 20,
    min_count: Annotated[int, Option(help="A phrase is seen at least so often.")] = 5,
    threshold: Annotated[
        float, Option(help="A phrase scores above this; from -1 to 1 for npmi.")
    ] = 10.0,
    scoring: Annotated[str, Option(help="default or npmi.")] = "default",
    connectors: Annotated[
        list[str] | None,
        Option(help="Words that stand only inside a phrase, as in 'of the'; may be repeated."),
    ] = None,
    passes: Annotated[int, Option(help="Each further pass finds longer phrases.")] = 1,
    column: Column = None,
    group: Group = None,
    order: Order = None,
    format: Format = None,
    tokenizer: Tokenizer = None,
    encoding: Encoding = None,
    normalize: Normalize = None,
    pad_id: PadId = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Find phrases such as new_york, and list the best."""
    options: dict[str, Any] = {
        k: v for k, v in locals().items() if k not in ("corpus", "output", "topn", "as_json")
    }
    from cbowkit.checks import whole_number

    options["connectors"] = " ".join(connectors or []).split()
    whole_number("topn", topn, least=0)
    inputs = input_paths(corpus)
    if output:
        check_output(output, inputs, streams=True)
    source = source_of(corpus, options)
    found = cbowkit.find_phrases(source, **options)
    if output:
        found.save(output)
    best = list(found.scores.items())[:topn]
    with apart_from(output):
        if as_json:
            print_json([{"key": key, "score": score} for key, score in best])
            return
        print_table(("key", "score"), [(key, f"{score:.3f}") for key, score in best])
        if output:
            print_table((), [("saved", f"{len(found.scores):,} phrases in {output}")])

"""Commands that read a corpus."""

import dataclasses
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import cbowkit
from cbowkit.cli.output import Json, apart_from, print_json, print_table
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
from cbowkit.files.archive import is_for_archive, names_model
from cbowkit.files.unpacking import compression_named
from cbowkit.files.writing import check_output
from cbowkit.training.settings import Setting, with_settings

_DEMO_WORDS = ("three", "sister", "ship", "morning", "walked", "happy")

Backend = Annotated[str, Option(help="auto, numpy, cupy, jax or torch.")]


def _check(output: Path, inputs: list[Path]) -> None:
    if names_model(output.stem) and compression_named(output):
        raise ValueError(f"a model file is not compressed; name it {output.stem}")
    check_output(output, inputs, streams=not names_model(output))


def _save(model: "cbowkit.Model", output: Path) -> None:
    (model if is_for_archive(output) else model.vectors).save(output)


def train(
    corpus: Sources,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A .cbow name saves the model, .bin binary vectors, any other text vectors; "
            "- is standard output.",
        ),
    ],
    *,
    workers: Workers = None,
    backend: Backend = "auto",
    engine: Annotated[str, Option(help="auto, compiled, or portable for no kernels.")] = "auto",
    column: Column = None,
    group: Group = None,
    order: Order = None,
    format: Format = None,
    tokenizer: Tokenizer = None,
    encoding: Encoding = None,
    normalize: Normalize = None,
    pad_id: PadId = None,
    phrases: Annotated[
        bool | None, Option(help="Find phrases such as new_york, and merge them.")
    ] = None,
    phrases_from: Annotated[
        Path | None, Option(help="Merge the phrases that `cbowkit phrases -o` saved.")
    ] = None,
    start: Annotated[Path | None, Option(help="A model or vector file to carry on from.")] = None,
    freeze: Annotated[bool, Option(help="Keep the vectors of all the start's words.")] = False,
    checkpoint: Annotated[
        Path | None, Option(help="Save the run here as it goes, and resume from it.")
    ] = None,
    checkpoint_every: Annotated[float, Option(help="Seconds between checkpoints.")] = 60,
    ngrams: Annotated[
        tuple[int, int] | None,
        Option(metavar="LEAST MOST", help="Fit subwords of these lengths.", show_default="3 6"),
    ] = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Train vectors on a corpus with one sentence a line, or on a column of a table."""
    options = {k: v for k, v in locals().items() if k not in ("corpus", "output", "as_json")}
    options |= options.pop("settings")
    options["subwords"] = options.pop("ngrams") or options["subwords"]
    options["phrases"] = options.pop("phrases_from") or phrases
    if checkpoint and not names_model(output) and checkpoint.resolve() == output.resolve():
        raise ValueError(f"the output {output} is also the checkpoint; choose another path")
    _check(output, [*input_paths(corpus), *filter(None, [start, phrases_from])])
    began = time.perf_counter()
    source = source_of(corpus, options)
    model = cbowkit.train(source, **options)
    _save(model, output)
    with apart_from(output):
        _print_summary(model, output, time.perf_counter() - began, as_json)


def _option(setting: Setting, kind: Any) -> Any:
    shown = setting.default_in_words.lower()
    kind = bool | None if setting.default is False else kind  # a switch takes no value
    return Annotated[kind, Option(help=setting.help, show_default=shown)]


with_settings(train, _option)


def _print_summary(model: "cbowkit.Model", output: Path, seconds: float, as_json: bool) -> None:
    report = model.report
    if as_json:
        facts = {
            "output": str(output),
            "words": len(model.keys),
            "losses": model.losses,
            "seconds": seconds,
        }
        print_json(
            facts | dataclasses.asdict(report) | {"settings": dataclasses.asdict(model.settings)}
        )
        return
    print_table(
        (),
        [
            ("read", f"{report.tokens:,} tokens"),
            ("dropped", f"{report.dropped_words:,} rare words ({report.dropped_tokens:,} tokens)"),
            ("loss", " ".join(f"{loss:.3f}" for loss in model.losses)),
            ("saved", f"{len(model.keys):,} vectors in {output}, after {seconds:.1f} s"),
        ],
    )


def demo(
    output: Annotated[Path | None, Option("--output", "-o", help="Save the model here.")] = None,
    backend: Backend = "auto",
) -> None:
    """Train on the sample novels, and print some words' neighbours."""
    if output:
        _check(output, [])
    began = time.perf_counter()
    model = cbowkit.train(
        cbowkit.sample_path(), tokenizer="words", min_count=10, epochs=15, backend=backend
    )
    with apart_from(output):
        _print_demo(model, time.perf_counter() - began)
    if output:
        _save(model, output)


def _print_demo(model: "cbowkit.Model", seconds: float) -> None:
    print(
        f"Trained {len(model.keys):,} vectors on {model.report.tokens:,} tokens of Austen, Bryant, "
        f"Carroll, Chesterton, Edgeworth and Melville in {seconds:.1f} s.\n"
    )
    found = zip(_DEMO_WORDS, model.vectors.most_similar_batch(_DEMO_WORDS, 6), strict=True)
    print_table(
        ("word", "neighbours"), [(w, ", ".join(str(k) for k, _ in near)) for w, near in found]
    )


def encode(
    corpus: Sources,
    output: Annotated[Path, Option("--output", "-o", help="The file to write, or -.")],
    column: Column = None,
    group: Group = None,
    order: Order = None,
    format: Format = None,
    tokenizer: Tokenizer = None,
    encoding: Encoding = None,
    normalize: Normalize = None,
    pad_id: PadId = None,
    workers: Workers = None,
) -> None:
    """Encode a corpus once, into a file that train opens without reading the text again."""
    options = {k: v for k, v in locals().items() if k not in ("corpus", "output") and v is not None}
    check_output(output, input_paths(corpus), streams=True)
    source = source_of(corpus, options)
    encoded = cbowkit.Corpus(source, **options)
    encoded.save(output)
    summary = f"{len(encoded):,} tokens, {len(encoded.keys):,} distinct, in {output}"
    with apart_from(output):
        print_table((), [("saved", summary)])

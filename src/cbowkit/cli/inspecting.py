"""Commands that describe and convert files."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import cbowkit
from cbowkit.backend import BACKENDS
from cbowkit.cli.output import Json, print_json, print_table
from cbowkit.cli.querying import Encoding, Errors, File, InputFormat, Limit, open_vectors


def convert(
    file: File,
    output: Annotated[
        Path,
        Argument(
            metavar="OUTPUT", help="Add .gz, .bz2, .xz or .zst to compress; - is standard output."
        ),
    ],
    format: Annotated[
        str | None,
        Option(
            help="Of OUTPUT: text, binary, glove, or projector (a folder).",
            show_default="binary for .bin, else text",
        ),
    ] = None,
    input_format: InputFormat = None,
    limit: Limit = None,
    encoding: Encoding = "utf-8",
    unicode_errors: Errors = "strict",
) -> None:
    """Write vectors in another format."""
    from cbowkit.vectors.saving import check_vectors_output

    check_vectors_output(output, format, [file])
    vectors = open_vectors(file, input_format, limit, encoding, unicode_errors)
    vectors.save(output, format=format)


def info(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A model, corpus, phrases or vector file.")
    ] = None,
    input_format: InputFormat = None,
    encoding: Encoding = "utf-8",
    unicode_errors: Errors = "strict",
    as_json: Json = False,
) -> None:
    """Describe a file; with none, say which backends can run here."""
    facts = _backends() if file is None else _describe(file, input_format, encoding, unicode_errors)
    if as_json:
        print_json(facts)
    else:
        print_table((), [(name, _shown(value)) for name, value in facts.items()])


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _backends() -> dict[str, Any]:
    facts = {"cbowkit": cbowkit.__version__}
    for name in BACKENDS[1:]:  # all but "auto"
        try:
            facts[name] = f"runs on {cbowkit.get_backend(name).empty(0).device}"
        except cbowkit.BackendError as error:
            facts[name] = str(error)
    return facts


def _describe(file: Path, format: str | None, encoding: str, unicode_errors: str) -> dict[str, Any]:
    from cbowkit.files.archive import Archive, is_archive

    if not is_archive(file):
        vectors = open_vectors(file, format, None, encoding, unicode_errors)
        shape = {"words": len(vectors), "vector_size": vectors.matrix.shape[1]}
        return {"kind": "vectors", **shape, "first_keys": vectors.keys[:10]}
    archive = Archive(file)
    if archive.kind == "phrases":
        phrases = cbowkit.load_phrases(file)
        return {
            "kind": archive.kind,
            "format": archive.version,
            "phrases": len(phrases.scores),
            "first_keys": list(phrases.scores)[:10],
            "passes": len(phrases.passes),
            "connectors": sorted({word for found in phrases.passes for word in found.connectors}),
            "tokenizer": phrases.tokenizer,
        }
    if archive.kind == "compat":
        return {"kind": archive.kind, "format": archive.version, "class": archive.info["family"]}
    keys, info = archive.keys(), archive.info
    facts = {
        "kind": archive.kind,
        "format": archive.version,
        "words": len(keys),
        "first_keys": keys[:10],
    }
    if archive.kind == "corpus":
        return facts | {"tokens": int(archive["counts"].sum()), "tokenizer": info["tokenizer"]}
    report = {name: value for name, value in info["report"].items() if name != "fingerprint"}
    return {**facts, **info["settings"], **report, "losses": info["position"]["losses"]}

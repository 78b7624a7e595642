"""Commands that put questions to vectors."""

import dataclasses
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import cbowkit
from cbowkit.cli.output import Json, print_json, print_table
from cbowkit.files.archive import Archive
from cbowkit.files.writing import check_output

File = Annotated[Path, Argument(metavar="FILE", help="A model, or a vector file of any format.")]
InputFormat = Annotated[
    str | None,
    Option(help="Of FILE: text, binary, glove or fasttext.", show_default="told from its content"),
]
Limit = Annotated[int | None, Option(help="Read only the first so many vectors.")]
Encoding = Annotated[str, Option(help="Of the text files.")]
Errors = Annotated[str, Option(help="replace, to accept keys cut inside a character.")]
Topn = Annotated[int, Option("--topn", "-n", help="How many to list.")]
Among = Annotated[list[str] | None, Option(help="A word that may be listed; may be repeated.")]
Exclude = Annotated[list[str] | None, Option(help="A word not to list; may be repeated.")]
MinCount = Annotated[int | None, Option(help="List no word that was seen fewer times.")]


def open_vectors(
    file: Path,
    format: str | None,
    limit: int | None,
    encoding: str,
    errors: str,
    mmap: bool = False,
) -> "cbowkit.Vectors":
    return cbowkit.load_vectors(
        file, format=format, limit=limit, encoding=encoding, unicode_errors=errors, mmap=mmap
    )


def _for_one_query(
    file: Path, format: str | None, limit: int | None, encoding: str, errors: str
) -> "cbowkit.Vectors":
    """Maps a model, since reading it would take longer than the query."""
    from cbowkit.vectors.loading import can_map

    return open_vectors(file, format, limit, encoding, errors, format is None and can_map(file))


def _keys(vectors: "cbowkit.Vectors", words: list[str]) -> list[Any]:
    """Arguments as keys: integers, where the model's keys are."""
    numeric = isinstance(vectors.keys[0], int)
    return [int(w) if numeric and w.removeprefix("-").isdecimal() else w for w in words]


def _filters(
    vectors: "cbowkit.Vectors",
    among: list[str] | None,
    exclude: list[str] | None,
    min_count: int | None,
) -> dict[str, Any]:
    lists = {"among": among, "exclude": exclude}
    keys = {name: _keys(vectors, words) for name, words in lists.items() if words}
    return {**keys, "min_count": min_count}


def _print_neighbours(
    found: list[tuple[Any, float]], column: str, as_json: bool, style: str = ".3f"
) -> None:
    if as_json:
        print_json([{"key": key, column: score} for key, score in found])
    else:
        print_table(("key", column), [(key, format(score, style)) for key, score in found])


def similar(
    file: File,
    words: Annotated[list[str], Argument(metavar="WORD...", help="Several are added together.")],
    negative: Annotated[
        list[str] | None, Option(help="A word to subtract; may be repeated.")
    ] = None,
    topn: Topn = 10,
    among: Among = None,
    exclude: Exclude = None,
    min_count: MinCount = None,
    input_format: InputFormat = None,
    limit: Limit = None,
    encoding: Encoding = "utf-8",
    unicode_errors: Errors = "strict",
    as_json: Json = False,
) -> None:
    """List the words nearest to a word."""
    vectors = _for_one_query(file, input_format, limit, encoding, unicode_errors)
    sides = _keys(vectors, words), _keys(vectors, negative or [])
    found = vectors.most_similar(*sides, topn, **_filters(vectors, among, exclude, min_count))
    _print_neighbours(found, "cosine", as_json)


def analogy(
    file: File,
    words: Annotated[
        tuple[str, str, str], Argument(metavar="A B C", help="As in: man king woman.")
    ],
    method: Annotated[str, Option(help="add (3CosAdd) or mul (3CosMul).")] = "add",
    topn: Topn = 10,
    among: Among = None,
    exclude: Exclude = None,
    min_count: MinCount = None,
    input_format: InputFormat = None,
    limit: Limit = None,
    encoding: Encoding = "utf-8",
    unicode_errors: Errors = "strict",
    as_json: Json = False,
) -> None:
    """A is to B as C is to what?"""
    vectors = _for_one_query(file, input_format, limit, encoding, unicode_errors)
    a, b, c = _keys(vectors, list(words))
    filters = _filters(vectors, among, exclude, min_count)
    _print_neighbours(vectors.analogy(a, b, c, topn, method=method, **filters), "score", as_json)


def predict(
    file: Annotated[Path, Argument(metavar="MODEL", help="A model; vectors alone cannot predict.")],
    words: Annotated[list[str], Argument(metavar="WORD...", help="The context.")],
    topn: Topn = 10,
    among: Among = None,
    exclude: Exclude = None,
    min_count: MinCount = None,
    as_json: Json = False,
) -> None:
    """List the likeliest words amid a context."""
    model = cbowkit.load_model(file, mmap=True)
    filters = _filters(model.vectors, among, exclude, min_count)
    found = model.predict(_keys(model.vectors, words), topn, **filters)
    _print_neighbours(found, "probability", as_json, ".3g")


def evaluate(
    file: File,
    tests: Annotated[
        list[Path], Argument(metavar="TEST...", help="Files of analogies or word pairs.")
    ],
    columns: Annotated[
        str | None,
        Option(
            metavar="WORD,WORD,SCORE",
            help="Of the pair files: names, or numbers from 0.",
            show_default="told from the header or the rows",
        ),
    ] = None,
    restrict_vocab: Annotated[int, Option(help="Use only the first so many words.")] = 300_000,
    ignore_case: Annotated[bool, Option(help="Match words in any case.")] = True,
    input_format: InputFormat = None,
    limit: Limit = None,
    encoding: Encoding = "utf-8",
    unicode_errors: Errors = "strict",
    as_json: Json = False,
) -> None:
    """Score vectors on analogies and word pairs, with the share of each test that they cover."""
    from cbowkit.vectors.question_files import QuestionFile

    vectors = open_vectors(file, input_format, limit, encoding, unicode_errors)
    options: dict[str, Any] = {
        "restrict_vocab": restrict_vocab,
        "ignore_case": ignore_case,
    }
    chosen = None if columns is None else list(map(_column, columns.split(",")))
    results, rows = [], []
    for path in tests:
        questions = QuestionFile(path, encoding)
        if questions.holds_analogies(() if chosen else vectors):
            score: Any = cbowkit.evaluate_analogies(vectors, questions, **options)
            rows.append(_row(path.name, "accuracy", score))
            rows += [_row(f"  {name}", "accuracy", part) for name, part in score.sections.items()]
        else:
            score = cbowkit.evaluate_pairs(vectors, questions, columns=chosen, **options)
            rows.append(_row(path.name, "spearman", score))
        results.append({"file": str(path)} | dataclasses.asdict(score))
    if as_json:
        print_json(results)
    else:
        print_table(("test", "measure", "score", "coverage"), rows)


def _column(text: str) -> str | int:
    return int(text) if text.strip().isdecimal() else text.strip()


def _row(name: str, measure: str, score: Any) -> tuple[str, ...]:
    value = getattr(score, measure)
    coverage = f"{score.coverage:.0%} ({score.answered - score.unseen:,} of {score.total:,})"
    coverage += f", and {score.unseen:,} with unseen words" if score.unseen else ""
    return name, measure, "-" if math.isnan(value) else f"{value:.3f}", coverage


def plot(
    file: File,
    output: Annotated[Path, Option("--output", "-o", help="A .png, .svg or .pdf file.")],
    words: Annotated[
        list[str] | None, Argument(metavar="[WORD...]", help="With none, a model's loss is drawn.")
    ] = None,
    neighbours: Annotated[int, Option(help="Shown around each word.")] = 6,
    input_format: InputFormat = None,
    limit: Limit = None,
    encoding: Encoding = "utf-8",
    unicode_errors: Errors = "strict",
) -> None:
    """Draw a map of words and their neighbours, or a model's loss curve."""
    check_output(output, [file], streams=True)
    if words:
        vectors = open_vectors(file, input_format, limit, encoding, unicode_errors)
        cbowkit.plot_words(vectors, _keys(vectors, words), output, neighbours=neighbours)
    else:
        cbowkit.plot_loss(Archive(file, "model").info["position"]["losses"], output)

"""Writing vector files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.files import PathLike
from cbowkit.files.archive import is_for_archive
from cbowkit.files.unpacking import compression_named
from cbowkit.files.writing import (
    check_output,
    check_output_folder,
    compressing,
    replacing_in_folder,
)
from cbowkit.host.arrow import from_numpy, lines_of
from cbowkit.host.cores import in_parallel
from cbowkit.host.spans import spans
from cbowkit.text.spelling import Key

FORMATS = ("text", "binary", "glove", "projector")
_BLANK = re.compile(r"[\s\ufeff]+")  # as TensorBoard trims
_PROJECTOR_FILES = ["vectors.tsv", "metadata.tsv", "projector_config.pbtxt"]
_PROJECTOR_CONFIG = (
    b'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'
)


def check_vectors_output(path: PathLike, format: str | None, inputs: Iterable[PathLike]) -> None:
    """`check_output`, for the file or folder that `format` makes."""
    if format == "projector":
        check_output_folder(path, _PROJECTOR_FILES, inputs)
    else:
        check_output(path, inputs, streams=True)


def save_vectors(
    path: PathLike, keys: list[Key], matrix: np.ndarray, format: str | None, inputs: list[Path]
) -> None:
    check_vectors_output(path, format, inputs)
    if is_for_archive(path):
        raise ValueError(
            f"{path} is the name of a model or corpus file, which vectors alone cannot make; "
            "use a name such as vectors.txt or vectors.bin, or save the model"
        )
    if format is None:
        name = Path(path).stem if compression_named(path) else Path(path).name
        format = "binary" if name.endswith(".bin") else "text"
    if format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}; got {format!r}")
    for span in _spans(matrix):
        _check_keys(keys[span], format)
    if format == "glove" and matrix.shape[1] == 1 and _encoded(keys[:1])[0].isdigit():
        raise ValueError(f"in the glove format, the row of {keys[0]!r} would be read as a header")
    if format in ("glove", "projector") and str(keys[0]).startswith("\ufeff"):
        raise ValueError(
            f"in the {format} format, the first key, {keys[0]!r}, would be read as a byte-order "
            "mark; use another format, or put another key first"
        )
    header = [] if format == "glove" else [b"%d %d\n" % matrix.shape]
    if format == "projector":
        with replacing_in_folder(path, _PROJECTOR_FILES) as (vectors, metadata, config):
            with vectors.open("wb") as file:
                file.writelines(_text_blocks(None, matrix, b"\t"))
            with metadata.open("wb") as file:
                file.writelines(b"\n".join([*_encoded(keys[s]), b""]) for s in _spans(matrix))
            config.write_bytes(_PROJECTOR_CONFIG)
    elif format == "binary":
        _write(path, header, _binary_blocks(keys, matrix))
    else:
        _write(path, header, _text_blocks(keys, matrix, b" "))


def _check_keys(keys: list[Key], format: str) -> None:
    """Raise unless the format can give every one of the keys back."""
    names = list(map(str, keys))
    spaces = "\t\n\r" if format == "projector" else " \t\n\r\v\f"
    bad = re.compile(f"[{spaces}\0\ud800-\udfff]")
    if "" in names or bad.search("".join(names)):
        key = next(name for name in names if not name or bad.search(name))
        raise ValueError(
            f"the key {key!r} cannot be stored in the {format} format, which has no place for "
            "whitespace or control marks in a key; use _ in its place, or save the model"
        )
    if format == "projector" and (blank := next(filter(_BLANK.fullmatch, names), None)):
        raise ValueError(
            f"the key {blank!r} cannot be stored in the projector format, since TensorBoard skips "
            "a blank label and gives the later ones to the wrong vectors; rename or remove it"
        )


def _encoded(keys: list[Key]) -> list[bytes]:
    return [str(key).encode() for key in keys]


def _write(path: PathLike, header: list[bytes], blocks: Iterable[bytes]) -> None:
    with compressing(path) as file:
        file.writelines(header)
        file.writelines(blocks)


def _spans(matrix: np.ndarray) -> list[slice]:
    return spans(len(matrix), max(2**18 // matrix.shape[1], 1))


def _binary_blocks(keys: list[Key], matrix: np.ndarray) -> Iterator[bytes]:
    for span in _spans(matrix):
        rows = np.ascontiguousarray(matrix[span], "<f4").view(f"V{4 * matrix.shape[1]}")
        records = zip(_encoded(keys[span]), rows[:, 0].tolist(), strict=True)
        yield b"".join([b"%b %b\n" % record for record in records])


def _text_blocks(keys: list[Key] | None, matrix: np.ndarray, separator: bytes) -> Iterator[bytes]:
    between = lines_of(separator)[0]

    def render(span: slice) -> bytes:
        rows = matrix[span]
        # Arrow writes the fewest digits that read back as the same float32.
        numbers = pc.cast(from_numpy(rows), pa.string())
        offsets = from_numpy(np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32))
        lines = pc.binary_join(pa.ListArray.from_arrays(offsets, numbers), between)
        names = [] if keys is None else _encoded(keys[span])
        starts = [name + separator for name in names] or [b""] * len(rows)
        records = zip(starts, lines.view(pa.binary()).to_pylist(), strict=True)
        return b"".join([b"%b%b\n" % record for record in records])

    return in_parallel(render, _spans(matrix), pa.cpu_count())

"""Writing vector files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xopen import xopen

from cbowkit.backend.arrow import from_numpy, lines_of
from cbowkit.backend.cores import in_parallel
from cbowkit.files import PathLike
from cbowkit.files.archive import is_archive, names_model
from cbowkit.files.writing import replacing
from cbowkit.text.spelling import Key

FORMATS = ("text", "binary", "glove", "projector")
_PROJECTOR_CONFIG = (
    b'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'
)


def save_vectors(path: PathLike, keys: list[Key], matrix: np.ndarray, format: str | None) -> None:
    if names_model(path) or is_archive(path):
        raise ValueError(
            f"{path} is the name of a model or corpus file, which vectors alone cannot make; "
            "use a name such as vectors.txt or vectors.bin, or save the model"
        )
    if format is None:
        format = "binary" if ".bin" in Path(path).suffixes[-2:] else "text"
    if format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}; got {format!r}")
    names = _encoded(keys, format)
    if format == "glove" and matrix.shape[1] == 1 and names[0].isdigit():
        raise ValueError(f"in the glove format, the row of {keys[0]!r} would be read as a header")
    header = [] if format == "glove" else [b"%d %d\n" % matrix.shape]
    if format == "projector":
        folder = Path(path).expanduser()
        folder.mkdir(exist_ok=True)
        _write(folder / "vectors.tsv", [], _text_blocks([b""] * len(names), matrix, b"\t"))
        _write(folder / "metadata.tsv", [], [b"\n".join([*names, b""])])
        _write(folder / "projector_config.pbtxt", [], [_PROJECTOR_CONFIG])
    elif format == "binary":
        _write(path, header, _binary_blocks(names, matrix))
    else:
        _write(path, header, _text_blocks([name + b" " for name in names], matrix, b" "))


def _encoded(keys: list[Key], format: str) -> list[bytes]:
    """The keys as UTF-8, if the format can give every one of them back."""
    names = list(map(str, keys))
    spaces = "\t\n\r" if format == "projector" else " \t\n\r\v\f"
    bad = re.compile(f"[{spaces}\0\ufeff\ud800-\udfff]")
    if "" in names or bad.search("".join(names)):
        key = next(name for name in names if not name or bad.search(name))
        raise ValueError(
            f"the key {key!r} cannot be stored in the {format} format, which has no place for "
            "whitespace or control marks in a key; use _ in its place, or save the model"
        )
    return [name.encode() for name in names]


def _write(path: PathLike, header: list[bytes], blocks: Iterable[bytes]) -> None:
    with replacing(path) as partial, xopen(partial, "wb", threads=0) as file:
        file.writelines(header)
        file.writelines(blocks)


def _spans(matrix: np.ndarray) -> list[slice]:
    height = max(2**18 // matrix.shape[1], 1)
    return [slice(top, top + height) for top in range(0, len(matrix), height)]


def _binary_blocks(names: list[bytes], matrix: np.ndarray) -> Iterator[bytes]:
    for span in _spans(matrix):
        rows = np.ascontiguousarray(matrix[span], "<f4").view(f"V{4 * matrix.shape[1]}")
        records = zip(names[span], rows[:, 0].tolist(), strict=True)
        yield b"".join([b"%b %b\n" % record for record in records])


def _text_blocks(starts: list[bytes], matrix: np.ndarray, separator: bytes) -> Iterator[bytes]:
    between = lines_of(separator)[0]

    def render(span: slice) -> bytes:
        rows = matrix[span]
        # Arrow writes the fewest digits that read back as the same float32.
        numbers = pc.cast(from_numpy(rows), pa.string())
        offsets = from_numpy(np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32))
        lines = pc.binary_join(pa.ListArray.from_arrays(offsets, numbers), between)
        records = zip(starts[span], lines.view(pa.binary()).to_pylist(), strict=True)
        return b"".join([b"%b%b\n" % record for record in records])

    return in_parallel(render, _spans(matrix), pa.cpu_count())

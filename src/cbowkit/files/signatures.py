"""Saying what a file is, when it is not text."""

import codecs
import re
from contextlib import suppress

PARQUET = b"PAR1\x15"
_KINDS = {
    PARQUET: "a Parquet table; export it as CSV",
    rb"ARROW1\0|FEA1.{0,4}\0|\xff{4}..\0\0": "an Arrow or Feather table; save it as Parquet",
    rb"Obj\x01|ORC[\0-\x1f].{0,40}\0": "an Avro or ORC table; save it as Parquet",
    rb"SQLite format 3\0": "an SQLite database; export a table as CSV",
    rb"\x89HDF\r\n": "an HDF5 file; export its data as Parquet or .npy",
    rb"\xd0\xcf\x11\xe0": "a workbook or a document; export it as CSV or as plain text",
    rb"%PDF-\d|\{\\rtf1": "a PDF or RTF document; extract its text first",
    rb"\x93NUMPY": "a NumPy array; arrays of ids are read from uncompressed files named .npy",
    rb"\x80[\x04\x05]\x95|\x80[\x02\x03][c}\](]": "a pickle; load it in Python, and pass its data",
    rb"\xba\x16\x4f\x2f": "a fastText model; open it with load_vectors",
    rb'.{8}\{"__metadata__":\{"cbowkit': "a saved model or corpus; give its uncompressed path",
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07": "a 7-Zip or RAR archive; unpack it first",
    rb"\x04\x22\x4d\x18|\x1f\x9d|\xff\x06\0\0sNaPpY": "an lz4, .Z or Snappy file; unpack it",
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,8}\0": "a picture; leave it out",
}
_SIGNATURE = re.compile(b"|".join(b"(%s)" % start for start in _KINDS), re.DOTALL)
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a]")


def known_kind(head: bytes) -> str | None:
    """What a file that begins with `head` is, and what to do with it, if it has a signature."""
    found = _SIGNATURE.match(head)
    return list(_KINDS.values())[found.lastindex - 1] if found and found.lastindex else None


def is_binary(head: bytes) -> bool:
    """Whether `head` is full of control codes, with characters of any width."""
    for encoding in ("latin-1", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        with suppress(UnicodeError):
            text = codecs.getincrementaldecoder(encoding)().decode(head)
            if len(_CONTROL.findall(text)) <= 1 + len(text) // 100:
                return False
    return True

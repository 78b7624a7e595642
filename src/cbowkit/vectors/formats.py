"""Telling a file's format from its first bytes."""

import re

from cbowkit.files import PathLike
from cbowkit.vectors.fasttext import is_fasttext

FORMATS = ("text", "binary", "glove", "fasttext")
BINARY_HEADER = re.compile(rb"(\d+) (\d+) *\r?\n")
BY_HAND = "read it with its own library, and pass the keys and the matrix to Vectors"
_LAST_NUMBER = re.compile(rb"[ \t][-+.,:\w]+\s*$")
_NOT_ASCII_TEXT = re.compile(rb"[^\s!-~]")
_OTHER_FILES = {
    rb"\x80[\x02-\x05]": "a pickle, such as a gensim model; export it with save_word2vec_format",
    rb"\x93NUMPY": "a NumPy array, which has no keys; use Vectors(keys, numpy.load(path))",
    rb"PAR1[\x00-\x1f]": f"a Parquet table; {BY_HAND}",
    rb"ARROW1\0|FEA1\0|\xff{4}..\0\0": f"an Arrow or Feather table; {BY_HAND}",
    rb"\x89HDF": f"an HDF5 file; {BY_HAND}",
    rb"SQLite format 3\0": f"an SQLite database; {BY_HAND}",
    rb"MATLAB \d\.\d MAT": f"a MATLAB file; {BY_HAND}",
    rb"GGUF.\0": f"a GGUF model; {BY_HAND}",
    rb"\xd0\xcf\x11\xe0": f"an Excel or other Office file; {BY_HAND}",
    rb'.{7}\0\{"__metadata__":\{"cbowkit': "a cbowkit file, packed or piped; unpack it first",
    rb'.{7}\0\{\s*"': f"a safetensors file of another program; {BY_HAND}",
    rb'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\{\s*"|\[\s*("|[-.\de]+,)))': f"JSON; {BY_HAND}",
    rb".{257}ustar[\0 ]": "a tar archive; unpack it first",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "packed with 7-Zip, RAR or LZ4; unpack it first",
    rb"%PDF-": "a PDF document",
    rb"\s*<(?i:!doctype|html|\?xml)": "an HTML or XML page, perhaps a failed download",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file with git lfs pull",
}


def format_of(path: PathLike, head: bytes, given: str | None) -> str | None:
    """The format `given`, or else the one that `head` shows. None is text of either kind."""
    if given == "glove":  # whose first key may look like anything
        return given
    if is_fasttext(head):
        if given not in (None, "fasttext"):
            raise ValueError(f"{path} is a fastText model; leave out format={given!r}")
        return "fasttext"
    for start, kind in _OTHER_FILES.items():
        if re.match(start, head[:999].removeprefix(b"\xef\xbb\xbf"), re.DOTALL):
            raise ValueError(f"{path} is not a vector file: it is {kind}")
    header = BINARY_HEADER.match(head)
    return given or ("binary" if header and _is_binary(head[header.end() : 2**16]) else None)


def _is_binary(body: bytes) -> bool:
    """Text ends its lines with numbers. Raw floats seldom do, and are seldom all ASCII."""
    ends = [
        bool(_LAST_NUMBER.search(line[-99:])) for line in body.splitlines()[:99] if line.strip()
    ]
    return 2 * sum(ends) <= len(ends) and bool(_NOT_ASCII_TEXT.search(body))

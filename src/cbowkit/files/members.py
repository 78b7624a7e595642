"""The one file in a zip or tar archive."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

HEAD = 512  # bytes that tell an archive
_ZIP = re.compile(rb"PK(\x03\x04|\x05\x06)")
_TAR = re.compile(rb"(?s).{257}ustar(\x0000|  \0)")
_OFFICE = {"[Content_Types].xml", "mimetype"}
_LISTED = 10


class UnpackingError(ValueError):
    """A file is sound, and yet cannot be unpacked. The message follows its name."""


def has_members(head: bytes) -> bool:
    return bool(_ZIP.match(head) or _TAR.match(head))


@contextmanager
def only_member(archive: IO[bytes], head: bytes) -> Iterator[IO[bytes]]:
    """Open the file in a seekable `archive`. Folders and hidden files do not count."""
    import tarfile
    import zipfile

    if not _ZIP.match(head):
        with tarfile.open(fileobj=archive, mode="r:") as tar:
            file = tar.extractfile(_only([entry.name for entry in tar if entry.isfile()]))
            assert file is not None
            yield file
        return
    with zipfile.ZipFile(archive) as zipped:
        name = _only([entry.filename for entry in zipped.infolist() if not entry.is_dir()])
        try:
            file = zipped.open(name)
        except RuntimeError:
            raise UnpackingError(
                f"holds {name} under a password, or packed by a method that Python lacks; "
                "unpack it first"
            ) from None
        with file:
            yield file


def _only(names: list[str]) -> str:
    if _OFFICE.intersection(names):
        raise UnpackingError("is a workbook or a document; export it as CSV or as plain text")
    names = [name for name in names if not any(map(_is_hidden, PurePosixPath(name).parts))]
    if not names:
        raise UnpackingError("is an archive with no file in it, or only hidden ones")
    if len(names) > 1:
        listed = ", ".join(names[:_LISTED]) + ", ..." * (len(names) > _LISTED)
        raise UnpackingError(
            f"is an archive of {len(names):,} files ({listed}); unpack it, and name what to read"
        )
    return names[0]


def _is_hidden(part: str) -> bool:
    return part in ("__MACOSX", "Thumbs.db", "desktop.ini") or (part[0] == "." and part != "..")

"""Outputs that are written to and never replaced: open descriptors, pipes and devices."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cbowkit.files import PathLike


def descriptor_of(path: PathLike) -> int | None:
    """The descriptor of this process that `path` names, as "-", /dev/stdout and /dev/fd/3 do."""
    if str(path) == "-":
        return 1
    link, own = Path(path).expanduser(), re.escape(os.path.realpath("/proc/self"))
    for _ in range(40):  # as many links as Linux follows
        link = Path(os.path.realpath(link.parent), link.name)
        if re.fullmatch(rf"(/dev|{own}(/task/[0-9]+)?)/fd/[0-9]+", str(link)):
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def status_of(path: PathLike) -> os.stat_result | None:
    """That of the file, folder or stream that `path` names, if there is one."""
    try:
        descriptor = descriptor_of(path)
        return Path(path).expanduser().stat() if descriptor is None else os.fstat(descriptor)
    except OSError:
        return None


def is_stream(path: PathLike) -> bool:
    target = Path(path).expanduser()
    return descriptor_of(path) is not None or (
        target.exists() and not target.is_file() and not target.is_dir()
    )


def is_standard_output(path: PathLike) -> bool:
    """Whether what is printed would be mixed with what is written to `path`."""
    found, standard = status_of(path), status_of("-")
    if found is None or standard is None:
        return False
    return is_stream(path) and os.path.samestat(found, standard)


def is_writable(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            return bool(os.fstat(descriptor))
        import fcntl

        return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
    except OSError:
        return False


@contextmanager
def appending(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a stream. A descriptor is used as it is, since opening it anew would empty its file."""
    for printed in (sys.stdout, sys.stderr):
        with suppress(AttributeError, ValueError):  # missing or closed
            printed.flush()
    if str(path) == "-" and sys.stdout is not sys.__stdout__ and hasattr(sys.stdout, "buffer"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    descriptor = descriptor_of(path)
    target = Path(path).expanduser() if descriptor is None else descriptor
    with open(target, "wb", closefd=descriptor is None) as file:
        yield file

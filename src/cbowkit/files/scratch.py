"""Hidden folders for unfinished files, and the removal of those that killed writers left.

A writer holds a lock in its folder, which the system frees however the process ends. Shared storage
may not show one host's locks to another, so a free lock proves the writer dead only on its own
host. Any other folder must also have lain untouched for a day.
"""

import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_LOCK = "lock"
_PATIENCE = 24 * 3600  # seconds


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """An empty folder on the file system of `target`, which goes when the block ends."""
    prefix = f".{target.name[:50]}.cbowkit-"
    # Release 0.2.0 takes digits before ".partial" for a process id, and may remove that folder.
    with (
        tempfile.TemporaryDirectory(".locked.partial", prefix, target.parent, True) as folder,
        Path(folder, _LOCK).open("wb", buffering=0) as lock,
    ):
        with suppress(OSError):  # a file system without locks
            _take(lock)
            lock.write(_host())
        Path(folder, "files").mkdir()
        yield Path(folder, "files")


def remove_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose writers are gone."""
    for folder in parent.glob(".*.cbowkit-*.partial"):
        with suppress(OSError):  # another user's, or removed meanwhile
            if _is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    # A writer names its host only once it has the lock.
    if (folder / _LOCK).is_file() and (host := (folder / _LOCK).read_bytes()):
        with (folder / _LOCK).open("rb+", buffering=0) as lock:
            _take(lock)
        if host == _host():
            return True
    touched = max(path.lstat().st_mtime for path in [folder, *folder.rglob("*")])
    return time.time() - touched > _PATIENCE


def _take(lock: IO[bytes]) -> None:
    """Lock a file until it is closed, or raise OSError."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _host() -> bytes:
    """The host's name, and on Linux the id of its boot, since hosts may share a name."""
    name = socket.gethostname().encode(errors="replace")
    with suppress(OSError):
        name += b" " + Path("/proc/sys/kernel/random/boot_id").read_bytes()
    return name

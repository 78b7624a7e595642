"""A file that is held open, and read at any place."""

import io
import mmap
import os
import threading
import weakref

import numpy as np


class OpenFile:
    """Takes `file` over, and closes it when dropped. `name` is what errors call it.

    Reads share no position, so threads and forked processes may make them at once.
    """

    def __init__(self, file: io.RawIOBase, name: object) -> None:
        self.name, self._seeking = name, threading.Lock()
        # Threads and exit handlers may read to the very end, when the system closes a bare
        # descriptor without the warning that Python gives for a file object.
        with file:
            descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor).atexit = False
        self._file = io.FileIO(descriptor, closefd=False)

    def status(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    def read_into(self, buffer: np.ndarray, offset: int) -> None:
        """Fill a byte array from `offset`, which the file was long enough for when opened."""
        rest = buffer.data
        while rest.nbytes:
            try:
                count = self._read_some(rest[: 2**30], offset)
            except OSError as error:
                raise OSError(error.errno, f"cannot read {self.name}: {error.strerror}") from None
            if not count:
                raise self.changed()
            rest, offset = rest[count:], offset + count

    def _read_some(self, buffer: memoryview, offset: int) -> int | None:
        if hasattr(os, "preadv"):
            return os.preadv(self._file.fileno(), [buffer], offset)
        with self._seeking:  # Windows, which has no fork
            self._file.seek(offset)
            return self._file.readinto(buffer)

    def mapped(self, offset: int, size: int) -> np.ndarray:
        """Read-only bytes that follow the file, and crash the process if it is cut."""
        if not size:
            return np.frombuffer(b"", np.uint8)
        try:
            mapping = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise OSError(
                error.errno,
                f"cannot map {self.name} into memory: {error.strerror}; move it to a local "
                "disk, or load it without mmap=True",
            ) from None
        except ValueError:  # it is empty now
            raise self.changed() from None
        if len(mapping) < offset + size:
            raise self.changed()
        # Not np.memmap, which joblib's workers would open again by its name.
        return np.frombuffer(mapping, np.uint8, size, offset)

    def changed(self) -> ValueError:
        return changed(self.name)


def changed(name: object) -> ValueError:
    return ValueError(
        f"{name} changed while it was in use; open it again, and to replace a file that is in "
        "use, write the new one beside it and rename that"
    )

"""Writing a file so that the old one stays whole until the new one is complete."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cbowkit.files import PathLike


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raise now if `path` could not be written later, or is one of `inputs`."""
    target = Path(path).expanduser()
    if str(path) == "-":
        raise ValueError("cannot write to '-'; name a file, or /dev/stdout")
    for other in inputs:
        source = Path("/dev/stdin" if Path(other).name == "-" else other).expanduser()
        if target.is_file() and source.exists() and target.samefile(source):
            raise ValueError(f"the output {path} is also an input; choose another path")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder; name a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")
    if not _is_special(target):
        _scratch_folder(target.resolve()).cleanup()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` if the block succeeds."""
    check_output(path)
    target = Path(path).expanduser()
    if _is_special(target):
        yield target
        return
    name, target = target.name, target.resolve()
    _remove_abandoned(target)
    with _scratch_folder(target) as folder:
        partial, model = Path(folder, name), Path(folder, name + "~")
        yield partial
        model.touch()  # has the permissions that a new file should
        shutil.copymode(target if target.exists() else model, partial)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)


def _is_special(path: Path) -> bool:
    """Whether `path` is a pipe or device, which is written to and never replaced."""
    return path.exists() and not path.is_file()


def _prefix(target: Path) -> str:
    return f".{target.name[:50]}.cbowkit-"


def _scratch_folder(target: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        suffix = f".{os.getpid()}.partial"
        return tempfile.TemporaryDirectory(suffix, _prefix(target), target.parent)
    except OSError as error:
        raise type(error)(f"cannot write {target}: {error.strerror}: {target.parent}") from None


def _remove_abandoned(target: Path) -> None:
    """Remove what was left beside `target` by processes that were killed while saving."""
    for folder in target.parent.glob(glob.escape(_prefix(target)) + "*.partial"):
        import psutil

        pid = folder.name.split(".")[-2]
        if pid.isdigit() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(folder, ignore_errors=True)

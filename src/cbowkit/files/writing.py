"""Writing a file so that the old one stays whole until the new one is complete."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from cbowkit.files import PathLike
from cbowkit.files.scratch import remove_abandoned, scratch_folder
from cbowkit.files.streams import appending, descriptor_of, is_stream, is_writable, status_of
from cbowkit.files.unpacking import compression_named


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), *, streams: bool = False) -> None:
    """Raise now if `path` could not be written later, or is or lies in one of `inputs`.

    `inputs` are files and corpus folders. `streams` allows "-", descriptors, pipes and devices.
    """
    _check_apart(path, inputs)
    target, descriptor = Path(path).expanduser(), descriptor_of(path)
    if is_stream(path) and not streams:
        raise ValueError(f"cannot write {path}: it is a stream; name a regular file")
    if descriptor is not None:
        if not is_writable(descriptor):
            raise OSError(f"cannot write {path}: it is not open for writing; name a file")
        return
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder; name a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")
    if not is_stream(path):
        target = target.resolve()
        remove_abandoned(target.parent)  # first, since it may be what fills the disk
        with _naming(path, target.parent), scratch_folder(target):
            pass


def check_output_folder(path: PathLike, names: Iterable[str], inputs: Iterable[PathLike]) -> None:
    """`check_output` for the files `names` in a folder, which may not exist yet."""
    folder = Path(path).expanduser()
    if is_stream(path) or folder.is_file():
        raise NotADirectoryError(f"cannot write several files to {path}; name a folder")
    inputs = list(inputs)
    for target in [folder / name for name in names] if folder.exists() else [folder]:
        check_output(target, inputs)


def _check_apart(path: PathLike, inputs: Iterable[PathLike]) -> None:
    target, own = Path(path).expanduser(), status_of(path)
    # A link counts both where it lies and where it leads.
    places = [] if is_stream(path) else [target.parent.resolve() / target.name, target.resolve()]
    around = [found for place in places for found in map(status_of, place.parents) if found]
    holder = None
    for other in inputs:
        try:
            found = os.fstat(0) if Path(other).name == "-" else Path(other).expanduser().stat()
        except OSError:
            continue
        if own and stat.S_ISREG(own.st_mode) and os.path.samestat(own, found):
            raise ValueError(f"the output {path} is also an input; choose another path")
        if stat.S_ISDIR(found.st_mode) and any(os.path.samestat(found, up) for up in around):
            holder = holder or other
    if holder:
        raise ValueError(
            f"the output {path} would be read as text by the next run; choose a path outside the "
            f"corpus folder {holder}"
        )


@contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """Like `replacing`, but yields an open file, and a stream gets the bytes as they come."""
    if is_stream(path):
        check_output(path, streams=True)
        with _naming(path), appending(path) as file:
            yield file
    else:
        with replacing(path) as partial, partial.open("wb") as file:
            yield file


@contextmanager
def compressing(path: PathLike) -> Iterator[IO[bytes]]:
    """Like `writing`, but a name that ends in .gz, .bz2, .xz or .zst compresses."""
    from xopen import xopen

    with writing(path) as file:
        kind = compression_named(path)
        with xopen(file, "wb", threads=0, format=kind) if kind else nullcontext(file) as packed:
            yield packed


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` or goes to its stream if the block succeeds."""
    check_output(path, streams=True)
    if is_stream(path):
        target = Path(tempfile.gettempdir(), "stream")
        remove_abandoned(target.parent)
        with ExitStack() as stack:
            with _naming(f"a temporary file in {target.parent} (TMPDIR)"):
                partial = stack.enter_context(scratch_folder(target)) / target.name
                yield partial
            with partial.open("rb") as source, writing(path) as file:
                shutil.copyfileobj(source, file)
        return
    target = Path(path).expanduser().resolve()
    with _naming(path), scratch_folder(target) as scratch:
        yield (partial := scratch / "new")
        _finish(partial, target)
        partial.replace(target)


@contextmanager
def replacing_in_folder(path: PathLike, names: list[str]) -> Iterator[list[Path]]:
    """`replacing` for all of `names` in a folder, or none of them. Its other files stay."""
    check_output_folder(path, names, ())
    folder = Path(path).expanduser().resolve()
    with _naming(path), ExitStack() as stack:
        if folder.exists():
            targets = [(folder / name).resolve() for name in names]
            partials = [stack.enter_context(scratch_folder(target)) / "new" for target in targets]
            pairs = list(zip(partials, targets, strict=True))
            # The old files leave first, so that not even a kill puts a new one beside them.
            moves = [(t, p.with_name("old")) for p, t in pairs if t.exists()] + pairs
        else:
            scratch = stack.enter_context(scratch_folder(folder))
            partials, moves = [scratch / name for name in names], [(scratch, folder)]
        yield partials
        for partial, name in zip(partials, names, strict=True):
            _finish(partial, folder / name)
        _move_all(moves)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    def move_back(source: Path, target: Path) -> None:
        if not source.exists():
            target.replace(source)

    with ExitStack() as undo:
        for source, target in moves:
            undo.callback(move_back, source, target)
            source.replace(target)
        undo.pop_all()


def _finish(partial: Path, target: Path) -> None:
    """Put `partial` on the disk, with the permissions of `target` or of a new file."""
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    fresh = partial.with_name("fresh")
    fresh.touch()
    shutil.copymode(target if target.exists() else fresh, partial)
    fresh.unlink()


@contextmanager
def _naming(path: object, folder: Path | None = None) -> Iterator[None]:
    """Make the system's errors name the output, where they would name a scratch file or nothing."""
    try:
        yield
    except OSError as error:
        if error.errno is None or str(error.strerror).startswith("cannot "):
            raise
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        name = "to standard output" if str(path) == "-" else path
        cause = f"{error.strerror}: {folder}" if folder else error.strerror
        remedy = "make room there, or choose another path" if full else "choose another path"
        raise OSError(error.errno, f"cannot write {name}: {cause}; {remedy}") from None

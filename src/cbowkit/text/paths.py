"""The files that paths name."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

FORMS = (
    "give paths of files, or token lists such as [['red', 'fox'], ['red', 'hen']]; "
    "for strings of text, give cbowkit.Corpus.from_texts(strings)"
)


def files_named(names: Iterable[Any]) -> list[Path]:
    return [path for path, is_folder in entries(names) if not is_folder]


def entries(names: Iterable[Any]) -> Iterator[tuple[Path, bool]]:
    """The files and folders that `names` lead to, each with whether it is a folder."""
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"the corpus mixes paths with {type(name).__name__}; {FORMS}")
        path = Path(os.path.expanduser(name))
        if str(name) != "-" and not (name and os.path.exists(path)):
            raise FileNotFoundError(f"no file {str(name)[:200]!r}; {FORMS}")
        yield from _tree(path)


def _tree(path: Path) -> Iterator[tuple[Path, bool]]:
    """`path` and all under it that is not hidden, each with whether it is a folder."""
    yield path, (is_folder := path.is_dir())
    if is_folder:
        # Names sort by code point everywhere, while paths ignore case on Windows.
        for name in sorted(os.listdir(path)):
            if not name.startswith("."):
                yield from _tree(path / name)

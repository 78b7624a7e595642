"""A table as the source of a corpus."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cbowkit.text.content import Content
from cbowkit.text.tables import delimited, frames, json_lines, parquet
from cbowkit.text.tables.batch import Batch


@dataclass(frozen=True, eq=False)
class Table:
    """The arguments of `Corpus.from_table`, as a source that has not been read yet."""

    source: Any
    column: Any
    group: Any = None
    order: Any = None

    def __post_init__(self) -> None:
        for name in (self.column, self.group, self.order):
            if isinstance(name, list):
                raise TypeError(f"name one column, not {name}; to use several, join them into one")
        if self.order is not None and self.group is None:
            raise ValueError(
                "order= sorts the rows of each group; name the column of sessions or users with "
                "group= (--group)"
            )

    def batches(self, files: Iterable[Any], encoding: str) -> Iterator[Batch]:
        """The column, then the group and order if there are any, of the frame or of `files`."""
        wanted = [self.column, *(name for name in (self.group, self.order) if name is not None)]
        if frames.is_frame(self.source) or isinstance(self.source, Mapping):
            yield from frames.batches(self.source, wanted)
            return
        for file in files:
            content = Content(file, encoding)
            if content.is_parquet:
                yield from parquet.batches(content, wanted)
            elif json_lines.is_json(opening := content.opening()):
                yield from json_lines.batches(content, wanted)
            elif opening.strip():
                yield from delimited.batches(content, wanted)

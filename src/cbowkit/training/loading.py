"""Opening a model file."""

from collections.abc import Callable
from types import ModuleType

from cbowkit.backend import Array, anchor_for, put_beside
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive
from cbowkit.model.polishing import Polish
from cbowkit.model.weights import Weights
from cbowkit.text.phrases import Phrases
from cbowkit.text.spelling import Spelling
from cbowkit.text.waiting import NOBODY
from cbowkit.training.loop import Position
from cbowkit.training.migration import current_info
from cbowkit.training.model import Model, Report
from cbowkit.training.settings import Settings
from cbowkit.vectors.archived import has_subwords, vectors_in


def load_model(path: PathLike, *, backend: str | ModuleType = "numpy", mmap: bool = False) -> Model:
    """Open a model or checkpoint.

    Args:
        path: A file that `Model.save` or a run with `checkpoint=` wrote.
        backend: Where to put the tables: "numpy", "cupy", "jax", "torch", "auto" or a module.
        mmap: Map the tables and do not read them, so that processes share their memory. The file
            must then not be overwritten in place while the model is in use.

    Returns:
        The `Model`.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: The file is not a model, is damaged, or is from a newer release.
        BackendError: The backend cannot be used on this machine.
    """
    archive, anchor = Archive(path, "model"), anchor_for(backend)

    def table(name: str) -> Array:
        return put_beside(anchor, archive.mapped(name) if mmap else archive[name])

    model = _model(archive, table)
    if bool(model.settings.subwords) == has_subwords(archive):  # or the fit is still to be made
        model.vectors = vectors_in(archive, anchor, mmap, keys=model.keys)
    return model


def stored_model(archive: Archive) -> Model:
    """A model to carry on from, whose tables are still `StoredArray`s and so take no memory."""
    return _model(archive, archive.stored)


def _model(archive: Archive, table: Callable[[str], Array]) -> Model:
    info = current_info(archive)
    return Model(
        archive.keys(),
        archive["counts"],
        Weights(table("input"), table("output")),
        Settings(**info["settings"]),
        Spelling(**info["spelling"]),
        Report(**info["report"]),
        Position(**info["position"]),
        info["mix"],
        info["scale"],
        Polish(archive["shift"], archive["stretch"]) if archive.has("shift") else None,
        archive["paths"] if info["settings"]["hierarchical"] else None,
        Phrases.unpack(archive["phrases"]) if archive.has("phrases") else None,
        archive["waiting"] if archive.has("waiting") else NOBODY,
    )

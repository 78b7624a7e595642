"""Fast, reproducible word2vec CBOW on NumPy, CuPy and JAX."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbowkit import functional as functional
    from cbowkit.backend.arrays import to_numpy as to_numpy
    from cbowkit.backend.choice import BackendError as BackendError
    from cbowkit.backend.choice import get_backend as get_backend
    from cbowkit.counting import create_co_matrix as create_co_matrix
    from cbowkit.counting import ppmi as ppmi
    from cbowkit.layers.matmul import MatMul as MatMul
    from cbowkit.layers.optimizers import SGD as SGD
    from cbowkit.layers.optimizers import Adam as Adam
    from cbowkit.layers.simple_cbow import SimpleCBOW as SimpleCBOW
    from cbowkit.layers.softmax import SoftmaxWithLoss as SoftmaxWithLoss
    from cbowkit.one_hot import OneHot as OneHot
    from cbowkit.preprocessing import convert_one_hot as convert_one_hot
    from cbowkit.preprocessing import create_contexts_target as create_contexts_target
    from cbowkit.sampling.batching import batches as batches
    from cbowkit.sampling.stream import Batch as Batch
    from cbowkit.text.corpus import Corpus as Corpus
    from cbowkit.text.sample import sample_path as sample_path
    from cbowkit.text.sentence import preprocess as preprocess
    from cbowkit.training.model import Model as Model
    from cbowkit.training.model import load_model as load_model
    from cbowkit.training.train import train as train
    from cbowkit.vectors.evaluation import evaluate_analogies as evaluate_analogies
    from cbowkit.vectors.evaluation import evaluate_pairs as evaluate_pairs
    from cbowkit.vectors.loading import load_vectors as load_vectors
    from cbowkit.vectors.plots import plot_loss as plot_loss
    from cbowkit.vectors.plots import plot_words as plot_words
    from cbowkit.vectors.vectors import Vectors as Vectors

__version__ = "0.2.0"

# Each name is imported on first use, so a program pays only for what it calls.
_NAMES = {
    "backend.choice": ["get_backend", "BackendError"],
    "backend.arrays": ["to_numpy"],
    "text.sentence": ["preprocess"],
    "preprocessing": ["create_contexts_target", "convert_one_hot"],
    "one_hot": ["OneHot"],
    "layers.matmul": ["MatMul"],
    "layers.softmax": ["SoftmaxWithLoss"],
    "layers.simple_cbow": ["SimpleCBOW"],
    "layers.optimizers": ["SGD", "Adam"],
    "counting": ["create_co_matrix", "ppmi"],
    "text.sample": ["sample_path"],
    "text.corpus": ["Corpus"],
    "sampling.batching": ["batches"],
    "sampling.stream": ["Batch"],
    "training.train": ["train"],
    "training.model": ["Model", "load_model"],
    "vectors.vectors": ["Vectors"],
    "vectors.loading": ["load_vectors"],
    "vectors.evaluation": ["evaluate_analogies", "evaluate_pairs"],
    "vectors.plots": ["plot_loss", "plot_words"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> Any:
        if name == "functional":
            return importlib.import_module("cbowkit.functional")
        if name not in _MODULES:
            raise AttributeError(f"module 'cbowkit' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"cbowkit.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*_MODULES, "functional", "__version__"]

"""`Word2Vec`."""

import secrets
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from cbowkit.checks import flag, real_number, whole_number
from cbowkit.compat.callbacks import CallbackAny2Vec
from cbowkit.compat.epochs import run_epochs, tell
from cbowkit.compat.keyedvectors import KeyedVectors
from cbowkit.compat.persistence import Packed, Saved, saved_bytes
from cbowkit.compat.refusals import ExplainsMissing, refuse
from cbowkit.compat.running import Run, shared_rows
from cbowkit.compat.sentences import (
    MAX_WORDS_IN_BATCH,
    LineSentence,
    PathLineSentences,
    Text8Corpus,
    read_corpus,
)
from cbowkit.compat.vocabulary import TrimRule, VocabularyOwner, counts_of
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key
from cbowkit.training.loading import load_model
from cbowkit.training.loop import NothingToLearn
from cbowkit.training.settings import check_negatives, checked
from cbowkit.vectors.hashed import HashedSubwords

__all__ = [
    "FAST_VERSION",
    "MAX_WORDS_IN_BATCH",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]

FAST_VERSION = 1  # by which programs ask whether training is compiled
ALPHA, MIN_ALPHA, SAMPLE = 0.025, 0.0001, 0.001  # gensim's defaults
_NOT_SAVED = ("wv", "native", "raw_vocab")


class Word2Vec(VocabularyOwner, ExplainsMissing, Saved):
    """gensim's `Word2Vec`, trained by `cbowkit.train`. Only what differs is listed here.

    Args:
        alpha, min_alpha: Their mean, divided by the mean of their defaults, multiplies the
            learning rate that `cbowkit.train` would choose, by at most 1.25.
        max_vocab_size: Caps the vocabulary as `max_final_vocab` does. All counts are exact.
        hashfxn, batch_words: Accepted and not used.
        size, iter: gensim 3's names for `vector_size` and `epochs`.

    Attributes:
        native: The `cbowkit.Model` behind this one, or None until it is trained.

    Raises:
        NotImplementedError: For `cbow_mean=0`, `shrink_windows=False` or `null_word`.
        TypeError: If a sentence is a string, or both `sentences` and `corpus_file` are given.

    >>> model = Word2Vec([["red", "fox"], ["red", "hen"]] * 50, vector_size=8)
    >>> model.wv.index_to_key, model.wv["fox"].shape
    (['red', 'hen', 'fox'], (8,))
    """

    _FAMILY = "Word2Vec"
    _MISSING: ClassVar[dict[str, str]] = {
        "score": "model.native.loss(sentences) gives their mean loss",
        "most_similar": "as in gensim 4, use model.wv.most_similar",
        "scan_vocab": "use build_vocab",
        "prepare_vocab": "use build_vocab",
    }
    min_n = max_n = 0  # the lengths of n-grams, which only `FastText` has

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: PathLike | None = None,
        vector_size: int = 100,
        alpha: float = ALPHA,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = SAMPLE,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = MIN_ALPHA,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Sequence[CallbackAny2Vec] = (),
        comment: Any = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        size: int | None = None,
        iter: int | None = None,
    ) -> None:
        if not (cbow_mean or sg):
            refuse("cbow_mean=0", "a window is always averaged, so leave it out")
        if not shrink_windows:
            refuse("shrink_windows=False", "each window has a random radius, so leave it out")
        if null_word:
            refuse("null_word", "add a vector for padding with wv.add_vector")
        self.vector_size = vector_size if size is None else size
        self.epochs = epochs if iter is None else iter
        self.alpha, self.min_alpha, self.window, self.sample = alpha, min_alpha, window, sample
        self.sg, self.hs, self.negative, self.ns_exponent = sg, hs, negative, ns_exponent
        self.min_count, self.effective_min_count = min_count, min_count
        self.max_vocab_size, self.max_final_vocab = max_vocab_size, max_final_vocab
        self.seed = secrets.randbits(32) if seed is None else seed
        self.workers, self.sorted_vocab, self.comment = workers, sorted_vocab, comment
        self.cbow_mean, self.shrink_windows, self.null_word = cbow_mean, shrink_windows, null_word
        self.batch_words, self.compute_loss = batch_words, compute_loss
        self.corpus_count = self.corpus_total_words = 0
        self.running_training_loss = 0.0
        self._forget()
        check_negatives(checked(self._settings(tokens=1) | {"window": None}))
        if sentences is not None or corpus_file is not None:
            corpus, count = read_corpus(sentences, corpus_file, workers)
            self._add_words(counts_of(corpus), count, False, trim_rule)
            self._train(corpus, callbacks)

    def __repr__(self) -> str:
        facts = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{facts}>"

    def train(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: PathLike | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Sequence[CallbackAny2Vec] = (),
    ) -> tuple[int, int]:
        """Train on the words of the vocabulary, carrying on from `wv` as it now is.

        Args:
            total_examples, total_words: Not needed, since the text is counted as it is read.
            compute_loss: Not needed, since the loss is always computed.
            word_count, queue_factor, report_delay: Accepted and not used.

        Returns:
            The number of tokens read that are in the vocabulary, and the number of all tokens
            read. Both are summed over the epochs, and taken before subsampling.

        Raises:
            RuntimeError: If there is no vocabulary yet.
            ValueError: If `epochs` is missing, the model was loaded with `mmap="r"`, or the text
                has nothing to learn from. For a trained model, the last is only a warning.
            NotImplementedError: If a callback changes `wv` or `alpha` between epochs, or the
                model came from a fastText file.
        """
        if epochs is None:
            raise ValueError("train needs epochs; the usual value is epochs=model.epochs")
        corpus, _ = read_corpus(corpus_iterable, corpus_file, self.workers)
        self.alpha, self.min_alpha = start_alpha or self.alpha, end_alpha or self.min_alpha
        self.epochs, self.compute_loss = epochs, compute_loss
        return self._train(corpus, callbacks) * epochs, len(corpus) * epochs

    def _settings(self, tokens: int) -> dict[str, Any]:
        """Those of `cbowkit.train`, for a text of so many tokens."""
        return {
            "skipgram": flag("sg", self.sg),
            "hierarchical": flag("hs", self.hs),
            "vector_size": self.wv.vector_size,
            "window": whole_number("window", self.window),
            "negative": self.negative,
            "ns_exponent": self.ns_exponent,
            "sample": self._sample(tokens),
            "epochs": self.epochs,
            # Each call must draw other windows and negatives.
            "seed": whole_number("seed", self.seed, least=0) + self.train_count,
            "subwords": self.max_n >= max(self.min_n, 1) and (max(self.min_n, 1), self.max_n),
        }

    def _sample(self, tokens: int) -> float | None:
        sample = real_number("sample", self.sample, zero=True)
        if sample == SAMPLE:
            return None  # which is the same, but thins a short text less
        total = max(int(np.sum(self.wv.expandos.get("count", 0))), tokens)
        share = sample / total if sample >= 1 else sample  # gensim also takes a count
        return share if share < 1 else 0

    def _train(self, corpus: Corpus, callbacks: Sequence[CallbackAny2Vec]) -> int:
        """Returns how many tokens of the corpus are in the vocabulary."""
        if not len(self.wv):
            raise RuntimeError(
                "the vocabulary is empty; call build_vocab first, on a text in which some word "
                f"occurs min_count={self.min_count} times"
            )
        if isinstance(self.wv.subwords, HashedSubwords):
            refuse("further training of a fastText file", "use cbowkit.train(text, start=path)")
        if not self.wv.vectors.flags.writeable:
            raise ValueError("a model that was loaded with mmap='r' cannot be trained")
        self.running_training_loss = 0.0
        tell(self, callbacks, "on_train_begin")
        tell(self, callbacks, "on_epoch_begin")
        rates = (
            real_number("alpha", self.alpha),
            real_number("min_alpha", self.min_alpha, zero=True),
        )
        pace, settings = sum(rates) / (ALPHA + MIN_ALPHA), self._settings(max(len(corpus), 1))
        run = Run(self.wv, self.native, corpus, settings, pace, self.seed)
        try:
            run_epochs(self, run, callbacks)
        except NothingToLearn as error:
            if self.native is None:
                raise
            warnings.warn(str(error), stacklevel=3)  # a stream of updates may hold an idle one
        tell(self, callbacks, "on_train_end")
        return run.tokens

    def get_latest_training_loss(self) -> float:
        """The sum, over the epochs of the latest `train`, of the mean loss times the words read."""
        return self.running_training_loss

    def predict_output_word(
        self, context_words_list: Iterable[Key], topn: int = 10
    ) -> list[tuple[Key, float]] | None:
        """The likeliest words amid a context, as of the latest `train`; None if none is known."""
        if self.native is None:
            raise RuntimeError("the model has no output table until a call of train has ended")
        keys = [
            self.wv.index_to_key[self.wv.get_index(word)]
            for word in filter(self.wv.has_index_for, context_words_list)
        ]
        known = [key for key in keys if key in self.native.vectors]
        return self.native.predict(known, topn) if known else None

    @property
    def layer1_size(self) -> int:
        return self.vector_size

    @property
    def syn1neg(self) -> np.ndarray:
        """A read-only copy of the words' output rows, in the order of `wv`."""
        return self._output_rows(bool(self.negative), slice(None))

    @property
    def syn1(self) -> np.ndarray:
        """A read-only copy of the rows of the tree's nodes."""
        top = -len(self.native.keys) if self.native else 0
        return self._output_rows(bool(self.hs), slice(top, None))

    def _output_rows(self, exists: bool, section: slice) -> np.ndarray:
        if not exists:
            raise AttributeError  # which `ExplainsMissing` words
        table = np.zeros((len(self.wv), self.vector_size), np.float32)
        if self.native:
            rows, native_rows = shared_rows(self.wv, self.native.keys)
            table[rows] = self.native.weights.output[section][native_rows]
        table.flags.writeable = False
        return table

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    def _packed(self) -> Packed:
        info, arrays = self.wv._packed()
        if self.native:
            arrays["native"] = np.frombuffer(saved_bytes(self.native), np.uint8)
        plain = {name: value for name, value in vars(self).items() if name not in _NOT_SAVED}
        return info | {"model": plain}, arrays

    @classmethod
    def _unpacked(cls, archive: Archive, mmap: bool) -> Self:
        self = cls.__new__(cls)
        vars(self).update(archive.info["model"])
        self.wv, self.native = KeyedVectors._unpacked(archive, mmap), None
        if archive.has("native"):
            with tempfile.TemporaryDirectory() as folder:
                archive.mapped("native").tofile(path := Path(folder, "native"))
                self.native = load_model(path)
        return self

    @classmethod
    def _from_native_file(cls, path: PathLike, mmap: bool) -> Self:
        native, self = load_model(path, mmap=mmap), cls()
        if native.phrases or native.spelling != self.wv._spelling:
            refuse("models that respell their text or merge phrases", "use KeyedVectors.load")
        self.wv, self.native = KeyedVectors.from_native(native.vectors), native
        for name in ("vector_size", "window", "min_count", "negative", "ns_exponent", "epochs"):
            setattr(self, name, getattr(native.settings, name))
        self.sg, self.hs = int(native.settings.skipgram), int(native.settings.hierarchical)
        lengths = native.settings.subwords
        self.min_n, self.max_n = lengths if isinstance(lengths, tuple) else (0, 0)
        return self

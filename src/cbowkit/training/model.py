"""A trained model."""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cbowkit.backend import (
    Array,
    backend_of,
    current_device,
    namespace_of,
    put_beside,
    to_numpy,
)
from cbowkit.checks import flag, thread_count
from cbowkit.engines.choice import Hardware
from cbowkit.engines.engine import Job
from cbowkit.files import PathLike
from cbowkit.files.archive import write_archive
from cbowkit.files.keys import pack_keys
from cbowkit.files.writing import check_output
from cbowkit.model.polishing import Polish, mixed
from cbowkit.model.weights import FirstWeights, Weights, sections_of
from cbowkit.sampling.plan import Plan, check_batch
from cbowkit.text.corpus import Corpus
from cbowkit.text.phrases import Phrases
from cbowkit.text.rereading import as_corpus
from cbowkit.text.spelling import Key, Spelling
from cbowkit.text.tokenizers import Split
from cbowkit.text.vocabulary import Vocabulary
from cbowkit.training.documents import tokenized
from cbowkit.training.embedding import embedded
from cbowkit.training.loop import Loop, Position
from cbowkit.training.predicting import Predictor
from cbowkit.training.settings import Settings
from cbowkit.vectors.archived import arrays_of
from cbowkit.vectors.candidates import Neighbours
from cbowkit.vectors.lookup import as_list
from cbowkit.vectors.vectors import Vectors

if TYPE_CHECKING:
    from cbowkit.vectors.fitting import Fit


@dataclass(frozen=True)
class Report:
    """What a run read, and what `min_count` and `max_vocab_size` dropped from it."""

    tokens: int
    dropped_tokens: int
    dropped_words: int
    tokenizer: str | None  # None for a function
    fingerprint: str  # of the corpus and starting weights; set when there is a checkpoint
    uncounted: int  # the first so many words came from starting vectors, with no earlier counts
    chosen: list[str]  # the settings that the user gave, in this run or an earlier one


class Frozen(NamedTuple):
    """The rows whose vectors stay those of the start, whatever is made of the tables.

    They are those that the user froze, and those of words that the new text lacks.
    """

    rows: np.ndarray  # in order
    vectors: Array  # the start's, on the host or in a file

    def put_back(self, matrix: np.ndarray) -> None:
        for top in range(0, len(self.vectors), 1024):
            rows = self.rows[slice(*np.searchsorted(self.rows, (top, top + 1024)))]
            matrix[rows] = self.vectors[top : top + 1024][rows - top]


@dataclass(eq=False, repr=False)
class Model:
    """The result of `train`: both tables, with the vocabulary and settings behind them.

    Get one from `train` or `load_model`.

    Attributes:
        keys: The words. `keys[i]`, `counts[i]` and row i of each table belong together.
        counts: How often each word was seen, over all the runs that made this model.
        weights: The tables, `weights.input` and `weights.output`. Do not change them; on NumPy they
            are read-only.
        settings: Every setting of the run, with the values that were chosen for it.
        report: How many tokens were read, and how many words and tokens were dropped as too rare.
        mix, scale: Before they are polished, the vectors are (input + `mix` × output) / `scale`.
        paths: The Huffman tree of hierarchical softmax, or None. Its nodes have the last V rows of
            the output table, which are all of its rows if there are no negatives.
        phrases: The phrases that were merged in the corpus, or None. They are also merged in any
            text that the model reads.
    """

    keys: list[Key]
    counts: np.ndarray
    weights: Weights
    settings: Settings
    spelling: Spelling
    report: Report
    position: Position
    mix: float
    scale: float
    polish: Polish | None  # that of an earlier run; None for one that follows from these tables
    paths: np.ndarray | None
    phrases: Phrases | None
    waiting: np.ndarray  # the counts of dropped words; see `text.waiting`
    inputs: list[Path] = dataclasses.field(default_factory=list)  # which saving will not replace
    workers: int | None = None  # for the subword fit
    frozen: Frozen | None = None
    ngrams: "Fit | None" = None  # found before the run, and kept until its last fit

    def __post_init__(self) -> None:
        self.weights = Weights(*map(backend_of(self.weights.input).protected, self.weights))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()  # a copied array is writable again

    def __repr__(self) -> str:
        return f"Model({len(self.keys):,} words, {self.settings.vector_size} dimensions)"

    @property
    def losses(self) -> list[float]:
        """Each finished epoch's mean loss for a word predicted."""
        return list(self.position.losses)

    @functools.cached_property
    def vectors(self) -> Vectors:
        """The word vectors: a mix of both tables, polished and with subwords as `settings` say."""
        return self._vectors(self.settings.subwords)

    def _vectors(self, lengths: tuple[int, int] | bool) -> Vectors:
        """Mix, polish, fit subwords of `lengths` if there are any, and put back what is frozen."""
        settings, subwords = self.settings, None
        matrix = self.mixed(Weights(*map(to_numpy, self.weights)))
        if settings.polish:
            (self.polish or Polish.of(matrix, self.counts)).apply(matrix, self.counts)
        counts = self._known_counts()
        if isinstance(lengths, tuple):
            from cbowkit.vectors.fitting import Fit  # which imports SciPy

            fit, workers = self.ngrams or Fit(self.keys, lengths), thread_count(self.workers)
            subwords = fit.apply(matrix, counts, settings.subword_weight, workers)
        if self.frozen:
            self.frozen.put_back(matrix)
        with current_device(self.weights.input):
            matrix = put_beside(self.weights.input, matrix)
        return Vectors.adopt(self.keys, matrix, self.spelling, self.inputs, counts, subwords)

    def _known_counts(self) -> np.ndarray:
        """0 for a word that came from starting vectors, whose earlier count is unknown."""
        return np.where(np.arange(len(self.keys)) < self.report.uncounted, 0, self.counts)

    def mixed(self, weights: Weights) -> np.ndarray:
        """The vectors before any polish, from this model's `weights` on the host or in a file."""
        if not self.settings.negative:  # a path may reach any row
            weights = Weights(weights.input, weights.output[:])
        matrix = mixed(weights, self.mix, None if self.settings.negative else self.paths)
        matrix /= self.scale
        return matrix

    def save(self, path: PathLike) -> None:
        """Write one file that `load_model` and `load_vectors` open on any backend.

        Args:
            path: The file to write. If the save fails, any old file stays as it was.

        Raises:
            ValueError: `path` is one of the files that the model was trained on.
            OSError: The file cannot be written.
        """
        self._write(path, self.vectors)

    def save_unfitted(self, path: PathLike) -> None:
        """Save a run that goes on, without the time of a subword fit, if loading can make it."""
        self._write(path, self.vectors if self.frozen else self._vectors(False))

    def _write(self, path: PathLike, vectors: Vectors) -> None:
        check_output(path, self.inputs, streams=True)
        records = {"settings": self.settings, "report": self.report, "position": self.position}
        info = {name: dataclasses.asdict(record) for name, record in records.items()}  # type: ignore[call-overload]
        arrays = {name: to_numpy(table) for name, table in self.weights._asdict().items()}
        arrays |= arrays_of(vectors) | {"counts": self.counts, "keys": pack_keys(self.keys)}
        arrays |= {"waiting": self.waiting} if self.waiting.size else {}
        arrays |= {} if self.paths is None else {"paths": self.paths}
        arrays |= {} if self.phrases is None else {"phrases": self.phrases.packed()}
        arrays |= self.polish._asdict() if self.polish else {}
        more = {"spelling": self.spelling._asdict(), "mix": self.mix, "scale": self.scale}
        write_archive(path, "model", info | more, arrays)

    def read(self, source: Any, **options: Any) -> Corpus:
        """Read other text as this model's corpus was read, with its tokenizer and its phrases.

        Args:
            source: Anything that `train` takes as a source.
            **options: Options of `Corpus`, such as another `tokenizer`.

        Returns:
            A `Corpus`.
        """
        corpus = as_corpus(source, options, (self.spelling, self.report.tokenizer))
        if self.phrases is None:
            return corpus
        return self.phrases.merged(corpus, workers=options.get("workers"))

    def loss(self, source: Any, *, workers: int | None = None, **options: Any) -> float:
        """Measure the loss on other text, which is sampled as in training.

        Args:
            source: Anything that `train` takes as a source. Unknown words are skipped.
            workers: How many threads to use.
            **options: Options of `Corpus`.

        Returns:
            The mean loss for each word predicted.

        Raises:
            ValueError: No two known words share a sentence.
        """
        hardware = Hardware.choose(self.weights.input, namespace_of(*self.weights), "auto", workers)
        corpus, size = self.read(source, workers=workers, **options), len(self.keys)
        vocabulary = Vocabulary.select(corpus, 1, size, self.keys)
        vocabulary = dataclasses.replace(vocabulary, counts=self.counts)
        settings = dataclasses.replace(self.settings, alpha=0, epochs=1)
        still = np.zeros((settings.sections, size), np.float32)
        job = job_for(corpus, vocabulary, settings, self.paths, still)
        sections = sections_of(Weights(*map(to_numpy, self.weights)))
        with current_device(hardware.anchor):
            first = FirstWeights(size, settings.vector_size, 0, sections)
            engine = hardware.engine(job, first, epochs=1, on_compile=lambda: None)
            loop = Loop(engine, job, settings, Position())
            for _ in loop.epoch():
                pass
        return loop.position.losses[0]

    def predict(
        self,
        context: Iterable[Key],
        topn: int = 10,
        *,
        among: Any = None,
        exclude: Any = None,
        min_count: int | None = None,
    ) -> Neighbours:
        """Find the words that are likeliest to stand amid a context.

        With hierarchical softmax the probabilities are exact. Skip-gram predicts from each word of
        the context alone, and gives the mean. A word whose count is 0 is never predicted.

        Args:
            context: A list of words. Unknown ones are skipped.
            topn: How many words to list.
            among, exclude, min_count: Which words may be listed, as in `Vectors.most_similar`. They
                change no probability.

        Returns:
            Pairs of a word and its probability, the likeliest first.

        Raises:
            KeyError: No word of the context is known.
            ValueError: The context is empty.
            TypeError: The context is a string, and not a list of words.
        """
        lists = None if exclude is None else [as_list(exclude)]
        return self._predictor(self, [context], topn, among, lists, min_count, False)[0]

    def predict_batch(
        self,
        contexts: Iterable[Iterable[Key]],
        topn: int = 10,
        *,
        among: Any = None,
        exclude: Any = None,
        min_count: int | None = None,
        skip_unknown: bool = False,
    ) -> list[Neighbours]:
        """Run `predict` for many contexts at once, in bounded memory.

        Args:
            contexts: Lists of words.
            topn, among, min_count: As in `predict`.
            exclude: For each context, a list of the words to leave out.
            skip_unknown: Give an empty list, and no error, for a context with no known word.

        Returns:
            For each context, the list that `predict` gives.

        Raises:
            KeyError: No word of some context is known.
            ValueError: A context is empty, or `exclude` does not have one list for each.
        """
        return self._predictor(self, contexts, topn, among, exclude, min_count, skip_unknown)

    @functools.cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self)

    def tokenize(self, text: Any, *, tokenizer: str | Split | None = None) -> list[Key]:
        """Split a text into tokens, spelt and merged into phrases as in training.

        Args:
            text: A string, or a list of tokens.
            tokenizer: The tokenizer to use. It is needed if the model's was a function.

        Returns:
            The tokens, including any that the model does not know.

        Raises:
            ValueError: The model's tokenizer was a function, and none is given.
            TypeError: The tokens are strings and the model's keys are integers, or the reverse.
        """
        return next(tokenized(self, [text], tokenizer)).lists()[0]

    def embed(
        self, texts: Any, *, weighted: bool = False, tokenizer: str | Split | None = None
    ) -> Array:
        """Give each document a vector: the mean of the vectors of its tokens.

        Args:
            texts: A list or column of strings or of token lists, which are read as by `tokenize`.
            weighted: Let common words weigh less. A word that makes up a share p of the training
                corpus then weighs 1 / (1 + 1000 p).
            tokenizer: As in `tokenize`.

        Returns:
            An (N, D) float32 array on the model's backend. Tokens with no vector are skipped, and a
            document that is missing or has no other tokens gets zeros.

        Raises:
            TypeError: `texts` is one string or a whole table, or mixes strings and token lists.
            ValueError: The model's tokenizer was a function, and none is given.
        """
        counts = self.counts if flag("weighted", weighted) else None
        return embedded(self.vectors, counts, tokenized(self, texts, tokenizer))

    @functools.cached_property
    def input_vectors(self) -> Vectors:
        """The input table alone, which is word2vec's classic vectors. It has no subwords."""
        table = self.weights.input
        with current_device(table):
            matrix = table if self.scale == 1 else table / self.scale
        return Vectors.adopt(self.keys, matrix, self.spelling, self.inputs, self._known_counts())


def job_for(
    corpus: Corpus,
    vocabulary: Vocabulary,
    settings: Settings,
    paths: np.ndarray | None,
    paces: np.ndarray,
) -> Job:
    sampling = settings.shape, settings.sample, settings.seed, settings.ns_exponent
    plan = Plan(corpus.stored, vocabulary, *sampling)
    job = Job(plan, settings.skipgram, paths, settings.weight_decay, paces)
    check_batch(settings.batch_size, job.width - 1)  # the target is in both bags
    return job

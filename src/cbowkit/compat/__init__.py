"""gensim's word2vec classes, on this library. Write `cbowkit.compat` for `gensim.models`.

The modules that programs import from have gensim's names too.
"""

import cbowkit.compat as models  # for `import cbowkit.compat as gensim`
from cbowkit.compat.callbacks import CallbackAny2Vec
from cbowkit.compat.doc2vec import Doc2Vec
from cbowkit.compat.fasttext import FastText, load_facebook_model, load_facebook_vectors
from cbowkit.compat.keyedvectors import KeyedVectors
from cbowkit.compat.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from cbowkit.compat.sentences import LineSentence, PathLineSentences, Text8Corpus
from cbowkit.compat.vocabulary import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP
from cbowkit.compat.word2vec import Word2Vec

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "CallbackAny2Vec",
    "Doc2Vec",
    "FastText",
    "FrozenPhrases",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Phraser",
    "Phrases",
    "Text8Corpus",
    "Word2Vec",
    "load_facebook_model",
    "load_facebook_vectors",
    "models",
]

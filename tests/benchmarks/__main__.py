"""Benchmarks: python tests/benchmarks NAME CORPUS. CORPUS is plain text, one sentence a line."""

import argparse
import importlib
import os
import sys
from pathlib import Path

NAMES = {
    "trainer": "each model from file to vectors beside gensim, with the quality of both",
    "jobs": "the quality of the defaults on users' jobs, beside gensim",
    "subwords": "the subword fit beside fastText, on hidden words, and on a million words",
    "phrases": "finding and merging phrases beside gensim",
    "tables": "columns of text beside a file, and event logs beside pandas",
    "using": "documents' vectors and predictions beside gensim",
    "settings": "the same at other dimensions, windows, vocabularies and threads",
    "quality": "quality against seconds, as a table and a picture",
    "threads": "gensim and cbowkit at 1 to 16 threads",
    "stages": "each stage of the CPU kernel on one thread, and the critical path on more",
    "startup": "the first call, with nothing compiled or cached",
    "busy": "gensim and cbowkit beside busy processes, beside another run, and under a quota",
    "width": "every public function and command beside its peer or floor",
    "scale": "time and memory on the corpus and on 10 and 30 times as much",
    "counting": "counts, PPMI and SVD beside training, as the vocabulary grows",
    "gpu": "the blocks and training on CuPy and JAX, and then threads",
}

parser = argparse.ArgumentParser(
    description=__doc__,
    epilog="\n".join(f"{name:9} {text}" for name, text in NAMES.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("name", choices=NAMES)
parser.add_argument("corpus", type=lambda path: str(Path(path).resolve()))
parser.add_argument("--workers", type=int, default=2)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--dimensions", type=int, default=100)
parser.add_argument(
    "--only",
    default="",
    help="the models or parts to run, by commas; for width, also words of the cases' names",
)
parser.add_argument(
    "--sets", help="a folder with men, mturk, rare-words, msr-analogies and synonyms, as .txt"
)
parser.add_argument("--documents", nargs="*", default=[], help="files of lines: label, tab, text")
parser.add_argument("--more", help="text of another domain, to carry on with")
parser.add_argument("--vectors", nargs="*", default=[], help="vector files to carry on from")
parser.add_argument("--picture", default="quality.png")
options = parser.parse_args()

# These hold OpenBLAS to old kernels, and would slow gensim. It reads them when it is loaded.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
sys.path.append(str(Path(__file__).parent.parent))  # for the plain loops
if options.sets:
    importlib.import_module("scoring").add_sets(options.sets)
importlib.import_module(f"bench_{options.name}").main(options)

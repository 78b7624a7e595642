"""Imports and commands, each in a new process, beside a script that does the same with gensim."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from gensim.test.utils import datapath
from measuring import comparison, megabytes, once, seconds

import cbowkit

PEAK = """import atexit, re, sys
status = lambda: re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(status(), file=sys.stderr))
"""
GENSIM = "from gensim.models import KeyedVectors, Word2Vec\n"
LOADED = GENSIM + "v = KeyedVectors.load('g.kv', mmap='r')\n"


def command(line):
    return f"from cbowkit.cli import main; sys.argv[1:] = {line.split()!r}; main()"


class Folder:
    def __init__(self, path):
        self.path = path

    def run(self, code, **environment):
        """The process's peak MB."""
        environment = os.environ | environment
        options = {"check": True, "capture_output": True, "cwd": self.path, "env": environment}
        result = subprocess.run([sys.executable, "-c", PEAK + code], **options)
        return int(result.stderr.split()[-1]) / 1000

    def compare(self, name, size, code, peer_name, peer, *, warm=True, **environment):
        first, peak = once(lambda: self.run(code, **environment))
        mine = seconds(lambda: self.run(code, **environment)) if warm else first
        comparison(name, size, mine, peak, peer_name, seconds(lambda: self.run(peer)))


def training(path, workers):
    return GENSIM + f"Word2Vec(corpus_file={path!r}, workers={workers}).wv.save('g.kv')"


def start_up(folder, small, workers):
    folder.compare("import cbowkit", "", "import cbowkit", "import gensim", "import gensim")
    folder.compare(
        "from cbowkit import MatMul",
        "",
        "from cbowkit import MatMul",
        "import numpy",
        "import numpy",
    )
    sample = f"list(LineSentence({str(cbowkit.sample_path())!r}))"
    peer = (
        GENSIM
        + f"from gensim.models.word2vec import LineSentence\nWord2Vec({sample}, workers={workers})"
    )
    folder.compare("cbowkit demo", "1M tokens", command("demo"), "gensim", peer)

    # A file in the place of Numba's cache folder keeps even root from writing there.
    copy = Path(folder.path, "site", "cbowkit")
    shutil.copytree(Path(cbowkit.__file__).parent, copy)
    shutil.rmtree(copy / "engines/cpu/__pycache__", ignore_errors=True)
    (copy / "engines/cpu/__pycache__").touch()
    train = (
        megabytes(small),
        command(f"train {small} -o m.cbow --workers {workers}"),
        "gensim",
        training(small, workers),
    )
    for name, cache, warm in (
        ("read-only install, first compile", f"{folder.path}/cache", False),
        ("read-only install", f"{folder.path}/cache", True),
        ("no folder for a cache, compiling", "/dev/null/cache", False),
    ):
        folder.compare(
            f"cbowkit train, {name}",
            *train,
            warm=warm,
            PYTHONPATH=str(copy.parent),
            XDG_CACHE_HOME=cache,
        )


def commands(folder, path, workers):
    size, pairs = megabytes(path), datapath("simlex999.txt")
    figure = "from matplotlib.figure import Figure\nFigure().subplots().figure.savefig('g.png')"
    for line, peer in (
        (f"train {path} -o m.cbow --workers {workers}", training(path, workers)),
        (f"encode {path} -o c.ids", GENSIM + f"Word2Vec().scan_vocab(corpus_file={path!r})"),
        ("similar m.cbow the", LOADED + "v.most_similar('the')"),
        ("analogy m.cbow the of and", LOADED + "v.most_similar(['of', 'and'], ['the'])"),
        (f"evaluate m.cbow {pairs}", LOADED + f"v.evaluate_word_pairs({pairs!r})"),
        ("convert m.cbow v.bin", LOADED + "v.save_word2vec_format('g.bin', binary=True)"),
        ("plot m.cbow the of -o p.png", LOADED + "v.most_similar('the')\n" + figure),
        ("info m.cbow", LOADED),
    ):
        folder.compare(f"cbowkit {line.split()[0]}", size, command(line), "gensim", peer)

"""Imports and commands, each in a new process, beside a script that does the same with gensim."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from cases_tables import event_log, table_files
from gensim.test.utils import datapath
from measuring import CHOICE, comparison, once

import cbowkit

PEAK = """import atexit, re, sys
status = lambda: re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(status(), file=sys.stderr))
"""
GENSIM = "from gensim.models import KeyedVectors, Word2Vec\n"
LOADED = GENSIM + "v = KeyedVectors.load('g.kv', mmap='r')\n"
PHRASES = "from gensim.models import Phrases, Word2Vec, word2vec\n"
IMPORTS = "import gensim, matplotlib.backends.backend_agg, matplotlib.figure, numba, pandas"
_warmed = set()


def command(line):
    return f"from cbowkit.cli import main; sys.argv[1:] = {line.split()!r}; main()"


def run(folder, code, environment=()):
    """The seconds and peak MB of a new process."""
    # Bytecode is cached, as after a usual install, even where this environment keeps none.
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder.parent}/bytecode"}
    environment = os.environ | bytecode | dict(environment)
    options = {"capture_output": True, "cwd": folder, "env": environment}
    time, result = once(lambda: subprocess.run([sys.executable, "-c", PEAK + code], **options))
    if result.returncode:
        raise RuntimeError(f"{code}\n{result.stderr.decode()}")
    return time, int(result.stderr.split()[-1]) / 1000


def compare(sample, name, size, code, peer_name, peer, *, warm=True, **environment):
    """Each side runs once. If `warm`, the first case of a name is run before that, to compile."""
    if not CHOICE.takes(name):
        return
    if not _warmed:
        _warmed.add(IMPORTS)
        run(sample.folder, IMPORTS)
    if warm and name not in _warmed:
        _warmed.add(name)
        run(sample.folder, code, environment)
    mine = run(sample.folder, code, environment)
    comparison(name, size, *mine, peer_name, _peer_seconds(sample.folder, peer))


@functools.cache
def _peer_seconds(folder, code):
    return run(folder, code)[0]


def training(sample, source="corpus_file='t.txt'", trainer="Word2Vec", settings=""):
    call = f"{trainer}({source}, **{sample.training}, {settings})"
    return f"from gensim.models import {trainer}\n{call}.wv.save('out.kv')"


def prepare(sample):
    """Write the files that the commands and their peers read."""
    if not (text := sample.folder / "t.txt").exists():
        text.symlink_to(sample.path)
        sample.model.save(sample.folder / "m.cbow")
        sample.peer.save(str(sample.folder / "g.model"))
        sample.peer.wv.save(str(sample.folder / "g.kv"))


def start_up(sample):
    prepare(sample)
    for ours, theirs in (("import cbowkit", "gensim"), ("from cbowkit import MatMul", "numpy")):
        compare(sample, ours, "", ours, f"import {theirs}", f"import {theirs}")
    novels = f"list(word2vec.LineSentence({str(cbowkit.sample_path())!r}))"
    peer = PHRASES + f"Word2Vec({novels}, workers={sample.workers})"
    compare(sample, "cbowkit demo", "1M tokens", command("demo"), "gensim", peer)

    # A file in the place of Numba's cache folder keeps even root from writing there.
    copy = sample.folder / "site" / "cbowkit"
    shutil.copytree(Path(cbowkit.__file__).parent, copy)
    shutil.rmtree(copy / "engines/cpu/__pycache__", ignore_errors=True)
    (copy / "engines/cpu/__pycache__").touch()
    train = command(f"train t.txt -o out.cbow --epochs 1 --workers {sample.workers}")
    for name, cache, warm in (
        ("read-only install, first compile", f"{sample.folder}/cache", False),
        ("read-only install", f"{sample.folder}/cache", True),
        ("no folder for a cache, compiling", "/dev/null/cache", False),
    ):
        case = f"cbowkit train, {name}", sample.size, train, "gensim", training(sample)
        compare(sample, *case, warm=warm, PYTHONPATH=str(copy.parent), XDG_CACHE_HOME=cache)


def reading(sample):
    """The commands that read a corpus. Training is for one epoch."""
    prepare(sample)
    table_files(sample.lines, sample.folder)
    find = PHRASES + "text = word2vec.LineSentence('t.txt')\nfound = Phrases(text).freeze()\n"
    column = "import pandas\ntexts = pandas.read_csv('t.csv')['text'].dropna()\n"
    carry_on = (
        GENSIM + "m = Word2Vec.load('g.model')\nm.build_vocab(corpus_file='t.txt', update=True)\n"
        "m.train(corpus_file='t.txt', total_words=m.corpus_total_words, epochs=1)\n"
        "m.wv.save('out.kv')"
    )
    for options, peer in {
        "t.txt": training(sample),
        "t.txt --skipgram": training(sample, settings="sg=1"),
        "t.txt --hierarchical": training(sample, settings="hs=1, negative=0"),
        "t.txt --subwords": training(sample, trainer="FastText"),
        "t.txt --phrases": find + training(sample, "list(found[text])"),
        "t.txt --start m.cbow": carry_on,
        "t.csv --column text": column + training(sample, "[text.split() for text in texts]"),
    }.items():
        name = " ".join(["cbowkit train", *options.split()[1:2]])
        line = f"train {options} -o out.cbow --epochs 1 --workers {sample.workers}"
        compare(sample, name, sample.size, command(line), "gensim", peer)
    for line, peer in {
        "phrases t.txt -o out": find + "found.save('out')",
        "encode t.txt -o out": GENSIM + "Word2Vec().scan_vocab(corpus_file='t.txt')",
    }.items():
        compare(sample, f"cbowkit {line.split()[0]}", sample.size, command(line), "gensim", peer)

    count = 2 * len(sample.lines)
    event_log(count, count // 20, False).to_parquet(sample.folder / "log.parquet")
    ours = command("encode log.parquet --column item --group session --order time -o out")
    peer = (
        "import pandas\nlog = pandas.read_parquet('log.parquet').sort_values('time', kind='stable')"
        "\nlog.groupby('session')['item'].agg(list)"
    )
    compare(sample, "cbowkit encode --group", f"{count:,} events", ours, "pandas", peer)


def querying(sample):
    """The commands that read a model."""
    prepare(sample)
    size, pairs = f"{len(sample.model.keys):,} words", datapath("simlex999.txt")
    figure = "from matplotlib.figure import Figure\nFigure().subplots().figure.savefig('g.png')"
    model = GENSIM + "Word2Vec.load('g.model', mmap='r')"
    for line, peer in {
        "similar m.cbow the": LOADED + "v.most_similar('the')",
        "analogy m.cbow the of and": LOADED + "v.most_similar(['of', 'and'], ['the'])",
        "predict m.cbow the of": model + ".predict_output_word(['the', 'of'])",
        f"evaluate m.cbow {pairs}": LOADED + f"v.evaluate_word_pairs({pairs!r})",
        "convert m.cbow v.bin": LOADED + "v.save_word2vec_format('g.bin', binary=True)",
        "plot m.cbow the of -o p.png": LOADED + "v.most_similar('the')\n" + figure,
        "info m.cbow": LOADED,
    }.items():
        compare(sample, f"cbowkit {line.split()[0]}", size, command(line), "gensim", peer)

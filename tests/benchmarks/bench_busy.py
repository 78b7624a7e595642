"""Training on a machine that other programs use too."""

import contextlib
import os
import statistics
import subprocess
import sys
from pathlib import Path

from measuring import header, row
from trainers import ours, theirs

BUSY = "print(flush=True)\nwhile True: pass"
TRAINING = """import cbowkit, sys
corpus = cbowkit.Corpus(sys.argv[1])
cbowkit.train([[0, 1]] * 9, engine="compiled", backend="numpy")
print(flush=True)
while True: cbowkit.train(corpus, backend="numpy")"""


@contextlib.contextmanager
def beside(code, count, corpus):
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            process = subprocess.Popen([sys.executable, "-c", code, corpus], stdout=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
            process.stdout.readline()
        yield


@contextlib.contextmanager
def quota(cores):
    """Run in a control group below this process's own, which takes the right to make one."""
    groups = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    first = next((name for name in groups if "cpu" in name.split(",")), "")
    own = Path("/sys/fs/cgroup", first, groups[first].lstrip("/"))
    group = own / f"cbowkit-{os.getpid()}"
    group.mkdir()
    try:
        (group / ("cpu.cfs_quota_us" if first else "cpu.max")).write_text(f"{cores * 1e5:.0f}")
        (group / "cgroup.procs").write_text(str(os.getpid()))
        yield
    finally:
        (own / "cgroup.procs").write_text(str(os.getpid()))
        group.rmdir()


def main(options):
    loads = {f"{n} busy": beside(BUSY, n, options.corpus) for n in (0, 1, 2, 4)}
    loads["another run"] = beside(TRAINING, 1, options.corpus)
    loads |= {f"quota {cores}": quota(cores) for cores in (1, 1.2, 1.5)}
    header("load", "default s", "one thread s", "default / one", "gensim s", "speed-up")
    for name in options.only.split(",") if options.only else loads:
        try:
            with loads[name]:
                runs = [
                    [ours(options.corpus, epochs=2, workers=n)[0] for n in (None, 1)]
                    for _ in range(options.seeds)
                ]
                peer = theirs(options.corpus, epochs=2, workers=options.workers)[0]
        except OSError as error:
            row(name, f"cannot be set up: {error.strerror}", "", "", "", "")
            continue
        default, one = map(statistics.median, zip(*runs, strict=True))
        figures = default, one, default / one, peer, peer / default
        row(name, *(f"{value:.2f}" for value in figures))

"""New processes with nothing compiled by Numba, and then with its cache. Bytecode is cached."""

import os
import statistics
import subprocess
import sys
import tempfile

from measuring import header, once, row

TRAIN = "import cbowkit\nfor n in {}: cbowkit.train({}, vector_size=n, {}).vectors"
NOVELS = "cbowkit.sample_path()"
PROGRAMS = {
    "cbowkit demo": ("-m", "cbowkit", "demo"),
    "a toy of 100 tokens": ("-c", TRAIN.format([100], "[['red', 'fox']] * 50", "")),
    "a toy of 2,000 tokens": ("-c", TRAIN.format([100], "[list('abcdefghij')] * 200", "")),
    "one epoch of the novels": ("-c", TRAIN.format([100], NOVELS, "epochs=1")),
    "at 50, 100, 200 and 300 dimensions": (
        "-c",
        TRAIN.format([50, 100, 200, 300], NOVELS, "epochs=1"),
    ),
}


def main(options):
    header("program", "first run s", "later runs s", "compiling s")
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def seconds(arguments, cache):
            where = {"cwd": folder, "env": environment | {"NUMBA_CACHE_DIR": cache}}
            command = [sys.executable, *arguments]
            return once(lambda: subprocess.run(command, check=True, capture_output=True, **where))[
                0
            ]

        seconds(PROGRAMS["cbowkit demo"], f"{folder}/bytecode")
        for name, arguments in PROGRAMS.items():
            caches = [tempfile.mkdtemp(dir=folder) for _ in range(options.seeds)]
            first, later = (statistics.median(seconds(arguments, c) for c in caches) for _ in "ab")
            row(name, f"{first:.1f}", f"{later:.1f}", f"{max(first - later, 0):.1f}")

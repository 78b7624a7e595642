"""Runs gensim's own Word2Vec, KeyedVectors and Phrases tests against `cbowkit.compat`.

    python tests/compat/gensim_suite.py [pytest's options]

The tests are read from the installed gensim, and need `testfixtures`. Only `gensim.models` is
replaced in them. A name that they import and the layer lacks fails the tests that use it.
"""

import ast
import contextlib
import importlib
import sys
import tempfile
from pathlib import Path

import gensim
import pytest

NAMES = "test_word2vec.py", "test_keyedvectors.py", "test_phrases.py"
MAKES_DATA = "pseudorandom_weak_vector"  # for the tests' inputs, so gensim's own will do
PRELUDE = f"import cbowkit, gensim\nfrom gensim.models.keyedvectors import {MAKES_DATA}\n"


class Redirect(ast.NodeTransformer):
    def visit_ImportFrom(self, node):
        if not node.module.startswith("cbowkit.compat"):
            return node
        module = importlib.import_module(node.module)
        missing = [alias.name for alias in node.names if not hasattr(module, alias.name)]
        node.names = [alias for alias in node.names if alias.name not in missing]
        blanks = [ast.parse(f"class {name}: ...").body[0] for name in missing if name != MAKES_DATA]
        return [node] * bool(node.names) + blanks


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in NAMES:
            source = (Path(gensim.__file__).parent / "test" / name).read_text(encoding="utf-8")
            tree = Redirect().visit(ast.parse(source.replace("gensim.models", "cbowkit.compat")))
            Path(folder, name).write_text(PRELUDE + ast.unparse(tree), encoding="utf-8")
        return pytest.main([folder, "--rootdir", folder, "-q", "--tb=no", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

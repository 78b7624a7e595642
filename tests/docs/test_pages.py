"""Runs the `python`, `pycon` and `sh` blocks of each page in order, in one folder.

`console` blocks install things or need several hosts, and are not run. Blocks that use PyTorch run
only where it is installed, as in `nox -s torch`.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from docs import api_reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:(flax|optax)")


def blocks(page):
    return re.findall(r"(?ms)^```(python|pycon|sh)\n(.*?)^```", page.read_text(encoding="utf-8"))


def uses_torch(block):
    code = re.sub("#.*", "", block[1])
    return re.search(r'import torch|\btorch\.|"torch"', code) is not None


def pages_with(wanted):
    # The API page's examples run as doctests, and the Japanese tutorial's are the English one's.
    pages = [page for page in PAGES if page.name not in ("api.md", "tutorial.ja.md")]
    pages = [page for page in pages if any(map(wanted, blocks(page)))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pages_with(lambda block: not uses_torch(block))
@pytest.mark.usefixtures("folder")
def test_examples(page, python):
    chosen = [block for block in blocks(page) if not uses_torch(block)]
    if any("jax_num_cpu_devices" in code for _, code in chosen):  # only a new process can set it
        assert {language for language, _ in chosen} == {"python"}
        python("\n".join(code for _, code in chosen), JAX_PLATFORMS="cpu")
    else:
        run(page, chosen)


@pages_with(uses_torch)
@pytest.mark.usefixtures("folder", "xp")
def test_examples_that_use_torch(page):
    pytest.importorskip("torch", reason=f"{page.name} needs PyTorch; run nox -s torch")
    run(page, blocks(page))


def run(page, chosen):
    names = {}
    for language, code in chosen:
        if language == "python":
            exec(code, names)
        elif language == "sh":
            result = subprocess.run(
                ["bash", "-euo", "pipefail", "-c", code], capture_output=True, text=True
            )
            assert result.returncode == 0, result.stderr
        else:
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            names = test.globs


def test_the_tutorials_share_their_examples():
    assert blocks(ROOT / "docs/tutorial.ja.md") == blocks(ROOT / "docs/tutorial.md")


def test_the_api_reference_is_current():
    assert api_reference.PAGE.read_text(encoding="utf-8") == api_reference.render(), (
        "run nox -s api"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_ci_runs_the_readmes_test_command():
    command = (ROOT / ".ci/run").read_text().splitlines()[-1]
    assert command in (ROOT / "README.md").read_text(encoding="utf-8")

"""`pytest --backend NAME` runs the tests that use the `xp` fixture on that backend.

Tests that do not depend on a backend run with numpy, the default. `hostcuda` is CuPy with no GPU:
it runs all that `cupy` runs, and the tests marked `hostcuda`.
"""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import hypothesis
import numpy as np
import oracles
import pytest
from backends import NAMES, open_backend

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leave room for CuPy
# Compiling takes most of a JAX test's time, and the arrays are tiny.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=15,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")
_BACKEND = pytest.StashKey()


def pytest_addoption(parser):
    parser.addoption("--backend", choices=NAMES, default="numpy", help="the backend to test")


def pytest_configure(config):
    try:
        config.stash[_BACKEND] = open_backend(config.getoption("backend"))
    except (ImportError, RuntimeError) as error:
        raise pytest.UsageError(str(error)) from error


def pytest_collection_modifyitems(config, items):
    on_host = config.getoption("backend") == "hostcuda"
    backend = "cupy" if on_host else config.getoption("backend")

    def belongs(item):
        if item.get_closest_marker("hostcuda"):
            return on_host
        for name in ("jax", "cupy", "torch"):
            if item.get_closest_marker(name):
                return backend == name or (backend.startswith(name) and "xp" in item.fixturenames)
        return backend == "numpy" or "xp" in item.fixturenames

    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)


@pytest.fixture(scope="session")
def xp(request):
    return request.config.stash[_BACKEND][0]


@pytest.fixture(scope="session")
def put(request, xp):
    """Copies host values to the backend and device under test."""
    device = request.config.stash[_BACKEND][1]
    return lambda values, dtype=None: xp.asarray(np.array(values, dtype), device=device)


# The repeated sessions take only the simplest model and the one that has every part.
@pytest.fixture(
    params=[
        pytest.param(name, marks=() if name in ("cbow", "skipgram, both") else pytest.mark.once)
        for name in oracles.MODELS
    ]
)
def kind(request):
    """The settings that choose each model."""
    return oracles.MODELS[request.param]


@pytest.fixture(scope="session", autouse=True)
def no_toys():
    """The tests' corpora are tiny, and must still go through the kernel, and on several threads."""
    with (
        mock.patch("cbowkit.engines.choice._TOY", 0),
        mock.patch("cbowkit.engines.cpu.engine._FEWEST", 0),
    ):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def python(request, tmp_path):
    """Runs a program in a new interpreter, and returns what it printed."""
    setup = ""
    if request.config.getoption("backend") == "hostcuda":  # a new process would find no GPU
        setup = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
        setup += "import hostcuda; hostcuda.install()\n"

    def run(code, **environment):
        result = subprocess.run(
            [sys.executable, "-c", setup + code],
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            env=os.environ | environment,
            timeout=300,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run

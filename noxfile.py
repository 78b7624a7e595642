"""`nox` runs every check that can run here. `nox -s NAME` runs one, and fails if it cannot."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True
nox.options.sessions = ["lint", "types", "layers", "backends", "docs", "wheel"]
PROJECT = nox.project.load_toml("pyproject.toml")


def output_of(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout.strip() if result.returncode == 0 else ""


def cuda_version() -> str | None:
    """The major CUDA version of a working NVIDIA driver."""
    found = re.search(r"CUDA Version: (\d+)", output_of("nvidia-smi"))
    return "13" if found and int(found[1]) >= 13 else found and found[1]


def newer_python() -> str | None:
    """A Python of 3.12 or later, which the newest JAX needs."""
    for name in ("python3.14", "python3.13", "python3.12"):
        for path in [name, *output_of("pyenv", "whence", "--path", name).splitlines()]:
            if output_of(path, "--version"):
                return path
    return None


def install(session: nox.Session, extras: str, *groups: str) -> None:
    session.install("-e", f".[{extras}]", *nox.project.dependency_groups(PROJECT, *groups))


def suite(session: nox.Session, backend: str, extras: str) -> None:
    install(session, extras, "test")
    if backend.startswith("jax") and (cuda := cuda_version()):
        session.install(f"jax[cuda{cuda}]")
    session.run("pytest", "-q", "--backend", backend, *session.posargs)


@nox.session(python=False)
def backends(session: nox.Session) -> None:
    """The shared suite on every backend that can run here."""
    obstacles = {
        "cupy": None if cuda_version() else "nvidia-smi finds no GPU",
        "jax_newest": None if newer_python() else "there is no Python 3.12 or later",
    }
    for name in ("numpy", "strict", "jax", "jax64", "jax_newest", "cupy"):
        if obstacles.get(name):
            session.warn(f"Leaving out {name}: {obstacles[name]}")
        else:
            session.notify(name)


@nox.session
def numpy(session: nox.Session) -> None:
    """The NumPy reference, and the tests that need no backend."""
    suite(session, "numpy", "ja,plot")


@nox.session
def strict(session: nox.Session) -> None:
    """array-api-strict, on its second device."""
    suite(session, "strict", "plot")


@nox.session
def jax(session: nox.Session) -> None:
    """JAX in 32 bits."""
    suite(session, "jax", "jax")


@nox.session
def jax64(session: nox.Session) -> None:
    """JAX in 64 bits."""
    suite(session, "jax64", "jax")


@nox.session(python=newer_python() or "3.12")
def jax_newest(session: nox.Session) -> None:
    """The newest JAX."""
    session.install("--upgrade", "jax")
    suite(session, "jax", "jax")


@nox.session
def cupy(session: nox.Session) -> None:
    """CuPy, on a GPU."""
    if not cuda_version():
        session.error("cupy cannot run: nvidia-smi finds no GPU")
    suite(session, "cupy", f"cuda{cuda_version()}")


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, on all code."""
    session.install("ruff")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """mypy, on the source."""
    install(session, "jax,plot", "lint")
    session.run("mypy")


@nox.session
def layers(session: nox.Session) -> None:
    """Imports point down the layers."""
    session.install("import-linter")
    session.run("lint-imports", env={"PYTHONPATH": "src"})


@nox.session
def docs(session: nox.Session) -> None:
    """Every example in the README, the docs and the docstrings."""
    install(session, "jax,ja,plot", "test", "docs")
    session.run(
        "pytest",
        "-q",
        "--doctest-modules",
        "--ignore-glob=*/cupy_*",
        "--ignore-glob=*/cuda.py",
        "src",
        "tests/docs/test_pages.py",
    )


@nox.session
def api(session: nox.Session) -> None:
    """Write docs/api.md from the docstrings."""
    session.install("-e", ".")
    session.run("python", "tests/docs/api_reference.py")


@nox.session(reuse_venv=False)
def wheel(session: nox.Session) -> None:
    """The built wheel, with no extras, does the main job outside the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        session.install("build")
        session.run("python", "-m", "build", "--wheel", "--outdir", folder, silent=True)
        session.install(*map(os.fspath, Path(folder).glob("*.whl")))
        with session.chdir(folder):
            session.run("cbowkit", "demo", "-o", "vectors.txt")
            neighbours = session.run("cbowkit", "similar", "vectors.txt", "sister", silent=True)
    if "brother" not in neighbours:
        session.error(f"the neighbours of 'sister' lack 'brother':\n{neighbours}")

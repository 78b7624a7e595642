"""`nox` runs every check that can run here. `nox -s NAME` runs one, and fails if it cannot."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True
nox.options.sessions = ["lint", "types", "layers", "backends", "docs", "wheel"]
PROJECT = nox.project.load_toml("pyproject.toml")
EXTRAS = ("jax", "ja", "plot", "sklearn")
REPEAT = ("-m", "not once")  # for a backend that has already run, in another version or mode
REFERENCE_RUN = "tests/training/test_reference_run.py"

# These sessions share one environment. All but `wheel` share the kernel's cache, which is in src.
shared_session = nox.session(python=False, requires=["environment"])
shared_paths: list[str] = []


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


def groups(*names: str) -> tuple[str, ...]:
    return nox.project.dependency_groups(PROJECT, *names)


def run_shared(session: nox.Session, program: str, *arguments: str) -> None:
    session.run(shutil.which(program, path=os.pathsep.join(shared_paths)), *arguments)


def suite(session: nox.Session, backend: str, *more: str) -> list[str]:
    # Each process takes a GPU's memory for itself.
    processes = "0" if cuda_version() else str(min(os.cpu_count(), 4))
    parallel = "--numprocesses", processes, "--dist", "worksteal"
    return ["pytest", "-q", *parallel, "--backend", backend, *more, *session.posargs]


def jax_for_this_machine() -> str:
    return f"jax[cuda{cuda}]" if (cuda := cuda_version()) else "jax"


def hostcuda_obstacle() -> str | None:
    usable = sys.platform == "linux" and platform.machine() == "x86_64" and shutil.which("g++")
    return None if usable else "it needs g++ and x86-64 Linux"


@nox.session
def environment(session: nox.Session) -> None:
    """Install the environment that most sessions share."""
    tools = groups("test", "docs", "lint")
    session.install("-e", f".[{','.join(EXTRAS)}]", jax_for_this_machine(), *tools)
    shared_paths[:] = map(os.path.abspath, session.bin_paths)


@nox.session(python=False)
def backends(session: nox.Session) -> None:
    """The shared suite on every backend that can run here."""
    obstacles = {
        "cupy": None if cuda_version() else "nvidia-smi finds no GPU",
        "hostcuda": hostcuda_obstacle(),
        "jax_newest": None if newer_python() else "there is no Python 3.12 or later",
    }
    for name in ("numpy", "strict", "jax", "jax64", "jax_newest", "lowest", "hostcuda", "cupy"):
        if obstacles.get(name):
            session.warn(f"Leaving out {name}: {obstacles[name]}")
        else:
            session.notify(name)
    session.warn("Leaving out torch, which is large to install; run nox -s torch")


@shared_session
def numpy(session: nox.Session) -> None:
    """The NumPy reference, and the tests that need no backend."""
    run_shared(session, *suite(session, "numpy"))


@shared_session
def strict(session: nox.Session) -> None:
    """array-api-strict, on its second device."""
    run_shared(session, *suite(session, "strict"))


@shared_session
def jax(session: nox.Session) -> None:
    """JAX in 32 bits."""
    run_shared(session, *suite(session, "jax"))


@shared_session
def jax64(session: nox.Session) -> None:
    """JAX in 64 bits, on the code that chooses types."""
    typed = "tests/book", "tests/sampling", "tests/model", "tests/vectors/test_queries.py"
    run_shared(session, *suite(session, "jax64", *REPEAT, *typed, REFERENCE_RUN))


@nox.session(python=newer_python() or "3.12")
def jax_newest(session: nox.Session) -> None:
    """The newest JAX, on the code that calls JAX itself."""
    session.install("--upgrade", "-e", ".", jax_for_this_machine(), *groups("test"))
    session.run(*suite(session, "jax", *REPEAT, "tests/backend", "tests/engines", "tests/book"))


@nox.session
def lowest(session: nox.Session) -> None:
    """NumPy and JAX, with the lowest version of each package that pyproject.toml allows."""
    project = PROJECT["project"]
    optional = (line for extra in EXTRAS for line in project["optional-dependencies"][extra])
    pins = [line.replace(">=", "==") for line in (*project["dependencies"], *optional)]
    # matplotlib 3.9 calls what later releases of pyparsing deprecate.
    session.install("-e", ".", *pins, "pyparsing<3.3", *groups("test"))
    # The reference run stands for the other training tests, whose kernels take long to compile.
    folders = "backend", "book", "cli", "files", "sampling", "text", "vectors"
    tests = *(f"tests/{name}" for name in folders), "tests/model/test_functional.py", REFERENCE_RUN
    forking = "-W", "ignore:os.fork() was called"  # by joblib 1.4, which then starts a new program
    session.run(*suite(session, "numpy", *REPEAT, *forking, *tests, "-k", "not skipgram"))
    session.run(*suite(session, "jax", *REPEAT, "tests/book"), env={"JAX_PLATFORMS": "cpu"})


@nox.session
def hostcuda(session: nox.Session) -> None:
    """CuPy, on a device made of host memory."""
    if obstacle := hostcuda_obstacle():
        session.error(f"hostcuda cannot run: {obstacle}")
    session.install("-e", ".", *groups("test", "hostcuda"))
    session.run(*suite(session, "hostcuda", *REPEAT))


@nox.session
def cupy(session: nox.Session) -> None:
    """CuPy, on a GPU."""
    if not cuda_version():
        session.error("cupy cannot run: nvidia-smi finds no GPU")
    session.install("-e", f".[cuda{cuda_version()}]", *groups("test"))
    session.run(*suite(session, "cupy"))


# pip prefers a CPU build where one is configured. Any other brings several GB of CUDA on Linux.
@nox.session(venv_backend="venv")
def torch(session: nox.Session) -> None:
    """PyTorch, and the docs' examples that need it. Plain `nox` leaves this out."""
    session.install("-e", f".[{','.join(EXTRAS)}]", *groups("test", "docs", "torch"))
    session.run(*suite(session, "torch"))
    session.run("pytest", "-q", "--backend", "torch", "tests/docs/test_pages.py")


@shared_session
def lint(session: nox.Session) -> None:
    """ruff, on all code."""
    run_shared(session, "ruff", "check")
    run_shared(session, "ruff", "format", "--check")


@shared_session
def types(session: nox.Session) -> None:
    """mypy, on the source."""
    run_shared(session, "mypy")


@shared_session
def layers(session: nox.Session) -> None:
    """Imports point down the layers."""
    run_shared(session, "lint-imports")


@shared_session
def docs(session: nox.Session) -> None:
    """Every example in the README, the docs and the docstrings."""
    optional = (f"--ignore-glob=*/{name}" for name in ("cupy.py", "cuda", "torch.py"))
    pages = "tests/docs/test_pages.py", "tests/docs/test_docstrings.py"
    examples = "-rfEs", "--doctest-modules", *optional, "src", *pages
    run_shared(session, *suite(session, "numpy", *examples))


@shared_session
def api(session: nox.Session) -> None:
    """Write docs/api.md from the docstrings."""
    run_shared(session, "python", "tests/docs/api_reference.py")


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

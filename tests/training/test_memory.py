"""The memory that a run takes, and the check that refuses one that cannot fit."""

import sys

import numpy as np
import pytest

import cbowkit
from cbowkit.backend import backend_of
from cbowkit.host import allowance

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's accounts of memory")
WORDS, TABLE = 250_000, 250_000 * 100 * 4
SETUP = f"""
import re, numpy as np, cbowkit
def status(name):
    return 1024 * int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
corpus = cbowkit.Corpus(np.arange({WORDS}))
train = lambda source=corpus, **options: cbowkit.train(source, min_count=1, **options)
train([[0, 1]] * 9, engine="compiled", backend="numpy").save("small.cbow")
"""


@on_linux
@pytest.mark.once
@pytest.mark.parametrize("backend", ["numpy", pytest.param("jax", marks=pytest.mark.jax)])
def test_the_peak_is_three_and_a_quarter_tables(python, backend):
    code = f"""{SETUP}
from cbowkit.engines.cpu import engine
counted = []
engine.require_memory = lambda _, *needs, **__: counted.append(sum(need.size for need in needs))
for options in (
    dict(checkpoint="c.cbow", checkpoint_every=0, epochs=2, callback=lambda *_: True),
    dict(checkpoint="c.cbow", epochs=2, callback=lambda *_: False),
    dict(start="m.cbow", epochs=1),
    dict(start="v.bin", epochs=1),
):
    # JAX frees the last model only now.
    train([[0, 1]] * 9, engine="compiled", backend={backend!r}).vectors
    open("/proc/self/clear_refs", "w").write("5")
    before = status("VmRSS")
    model = train(backend={backend!r}, **options)
    model.save("m.cbow")
    model.vectors.save("v.bin")
    print(status("VmHWM") - before, counted[-1])
    del model
"""
    for line in python(code, JAX_PLATFORMS="cpu").splitlines():
        peak, counted = map(int, line.split())
        assert 3 * TABLE * 0.95 < peak < min(3.25 * TABLE + 2**25, counted)


@on_linux
@pytest.mark.once
def test_under_an_address_limit_a_run_fits_or_is_refused_at_the_start(python):
    code = f"""{SETUP}
import resource
for tables in 2, 4, 5, 6, 7, 8, 9, 12:
    resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + tables * {TABLE}, -1))
    try:
        train(epochs=1, backend="numpy").save("m.cbow")
        print("fits")
    except MemoryError as error:
        print("refused" if "lower vector_size" in str(error) else error)
"""
    found = python(code).splitlines()
    assert (found[0], found[-1], set(found)) == ("refused", "fits", {"refused", "fits"})


@pytest.fixture
def control_groups(tmp_path, monkeypatch):
    def lay_out(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(allowance, "_MEMBERSHIP", tmp_path / "membership")
        monkeypatch.setattr(allowance, "_CONTROL_GROUPS", tmp_path)

    return lay_out


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        pytest.param(
            "0::/job/step",
            {
                "job/memory.max": 900 << 20,
                "job/memory.current": 700 << 20,
                "job/memory.stat": f"anon 1\nactive_file {60 << 20}\ninactive_file {40 << 20}",
                "job/cpu.max": "250000 100000",
                "job/step/memory.max": "max",
                "job/step/cpu.max": "max 100000",
            },
            id="version 2, limited further up",
        ),
        pytest.param(
            "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/",
            {
                "memory/memory.limit_in_bytes": 900 << 20,
                "memory/memory.usage_in_bytes": 700 << 20,
                "memory/memory.stat": f"total_inactive_file {100 << 20}",
                "cpu/cpu.cfs_quota_us": 250000,
                "cpu/cpu.cfs_period_us": 100000,
            },
            id="version 1, in a container",
        ),
    ],
)
def test_a_containers_limits_count(control_groups, monkeypatch, membership, files):
    control_groups(membership, files)
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    assert (allowance.free_memory(), allowance.cores()) == (300 << 20, 3)
    with pytest.raises(MemoryError, match=r"250,000 words of 100 .* 300 MiB; lower vector_size"):
        cbowkit.train(np.arange(WORDS), min_count=1, backend="numpy")


@pytest.mark.parametrize("engine", ["auto", "portable"])
@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (20_000, {}, r"20,000 words of 4,096 dimensions would take .*iB.*lower vector_size"),
        (20, {"batch_size": 2**16}, r"65,536 targets, .* GiB.*lower batch_size"),
    ],
)
def test_the_refusal_names_the_setting_to_blame(xp, monkeypatch, engine, words, options, message):
    for backend in {type(backend_of(xp.empty(0))), type(backend_of(np.empty(0)))}:
        monkeypatch.setattr(backend, "capacity", lambda *_: 2**28)
    with pytest.raises(MemoryError, match=message):
        cbowkit.train(
            np.arange(words), min_count=1, vector_size=4096, backend=xp, engine=engine, **options
        )

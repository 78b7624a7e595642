"""What needs a fresh JAX: import order, virtual devices, and several processes."""

import os
import socket
import subprocess
import sys

import numpy as np
import oracles
import pytest
from backends import assert_close

import cbowkit

pytestmark = pytest.mark.jax
CALL = "cbowkit.train(np.arange(3000) ** 2 % 47, batch_size=64, **{'epochs': 2} | options)"


def reference(**options):
    return eval(CALL, {"cbowkit": cbowkit, "np": np, "options": options | {"backend": "numpy"}})


@pytest.mark.once
def test_jax_imported_late_with_its_settings_untouched(python):
    code = """
import cbowkit
cbowkit.MatMul([[1.0]]), cbowkit.convert_one_hot([0], 1, sparse=True)
import jax
settings = dict(jax.config.values)
layer = cbowkit.MatMul(jax.numpy.eye(2))
x = cbowkit.convert_one_hot(jax.numpy.array(1), 2, sparse=True)
print(jax.jit(lambda layer, x: layer.forward(x))(layer, x))
cbowkit.train([[1, 2]] * 9, backend="jax", engine="portable")
print(settings == jax.config.values)"""
    assert python(code, JAX_PLATFORMS="cpu").splitlines() == ["[0. 1.]", "True"]


def test_four_devices_hold_a_quarter_each_and_exchange_only_scores(python, tmp_path):
    code = f"""
import re, jax, numpy as np, cbowkit
from cbowkit.engines import plain

def spy(*arguments):
    global text, shards
    text = jax.jit(real, static_argnums=(6, 7, 8)).lower(*arguments).compile().as_text()
    shards = {{s.data.shape for table in arguments[0] for s in table.addressable_shards}}
    plain.train_batches = real
    return real(*arguments)

real = plain.train_batches
for size, devices in (16, jax.make_mesh((2, 2), ("a", "b"))), (10, jax.devices()):
    plain.train_batches, options = spy, dict(vector_size=size, devices=devices)
    model = {CALL}
    model.save(f"{{size}}.cbow")
    loaded = cbowkit.load_vectors(f"{{size}}.cbow")
    assert model.vectors.most_similar(1)[0][0] == loaded.most_similar(1)[0][0]
    calls = re.findall(r"= (.*) (all-[a-z-]+|collective-[a-z]+|reduce-scatter)[(]", text)
    shapes = re.findall(r"f32.([\\d,]+)", " ".join(kinds for kinds, _ in calls))
    floats = [int(np.prod(list(map(int, shape.split(","))))) for shape in shapes]
    print(shards, {{name for _, name in calls}}, sum(floats) / 64)
"""
    lines = python(code, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="4").splitlines()
    assert lines == [f"{{(24, {width})}} {{'all-reduce'}} 7.0" for width in (4, 3)]
    for size in (16, 10):
        found = cbowkit.load_vectors(tmp_path / f"{size}.cbow")
        assert_close(found.matrix, reference(vector_size=size).vectors.matrix, 1e-4)


@pytest.mark.once
def test_each_model_on_three_devices(python, tmp_path):
    kinds = list(oracles.MODELS.values())[1:]
    code = f"""
import jax, numpy as np, cbowkit
for number, kind in enumerate({kinds}):
    options = dict(vector_size=10, devices=jax.devices(), **kind)
    {CALL}.save(f"{{number}}.cbow")
"""
    python(code, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="3")
    for number, kind in enumerate(kinds):
        found = cbowkit.load_model(tmp_path / f"{number}.cbow")
        expected = reference(vector_size=10, engine="portable", **kind)
        for table, other in zip(found.weights, expected.weights, strict=True):
            assert_close(table, other, 1e-4)


def run_pair(folder, options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    code = f"""
import os, sys, jax, numpy as np, cbowkit
rank = int(sys.argv[1])
jax.distributed.initialize("{address}", 2, rank, coordinator_bind_address="{address}",
    cluster_detection_method="deactivate",
    heartbeat_timeout_seconds=10, shutdown_timeout_seconds=10)
options = dict(vector_size=10, devices=jax.devices(), {options})
{CALL}.save(f"{{rank}}.cbow")"""
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    peers = [
        subprocess.Popen(
            [sys.executable, "-c", code, rank],
            cwd=folder,
            env=environment,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        return [(peer.communicate(timeout=120)[1], peer.returncode) for peer in peers]
    finally:
        for peer in peers:
            peer.kill()


@pytest.mark.once
def test_two_processes_give_the_single_device_vectors(tmp_path):
    results = run_pair(tmp_path, "checkpoint='run.cbow', checkpoint_every=rank * 99")
    assert [code for _, code in results] == [0, 0], results
    for name in ("0", "1", "run"):
        found = cbowkit.load_vectors(tmp_path / f"{name}.cbow")
        assert_close(found.matrix, reference(vector_size=10).vectors.matrix, 1e-4)


@pytest.mark.once
def test_processes_with_different_settings_are_refused(tmp_path):
    assert all(
        "different corpora or settings" in error for error, _ in run_pair(tmp_path, "seed=rank")
    )


def test_devices_of_only_some_processes_are_refused(monkeypatch):
    import jax

    class Device:
        def __init__(self, process_index):
            self.process_index = process_index

    monkeypatch.setattr(jax, "Device", Device)
    monkeypatch.setattr(jax, "process_count", lambda: 3)
    with pytest.raises(ValueError, match=r"processes \[0, 2\], but there are 3"):
        cbowkit.train([[1, 2]] * 9, devices=[Device(0), Device(2)])


@pytest.mark.once
@pytest.mark.parametrize("victim", [0, 1])
def test_a_peer_that_dies_ends_the_run(tmp_path, victim):
    results = run_pair(tmp_path, f"epochs=9, callback=lambda *_: rank == {victim} and os._exit(7)")
    assert results[victim][1] == 7
    assert results[1 - victim][1] != 0
    assert not list(tmp_path.glob("*.cbow"))

"""The host-memory device runs what a GPU would, and fails where one would."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from backends import assert_close, assert_cupy_trains_as_numpy, assert_equal

pytestmark = pytest.mark.hostcuda


@pytest.fixture
def cupy():
    import cupy

    return cupy


def recorded(function):
    from cbowkit.engines.cuda.graph import Replay

    replay = Replay(function)
    replay()
    return replay


@pytest.mark.parametrize(("size", "in_fours"), [(None, True), (37, False)])
def test_training_replays_a_graph_and_reads_in_fours_where_it_can(size, in_fours):
    from hostcuda import driver, kernels

    before = driver.count_graph_launches()
    with kernels.launched() as launched:
        assert_cupy_trains_as_numpy(vector_size=size)
    assert driver.count_graph_launches() > before
    assert any("float4" in kernel.source for kernel in launched) == in_fours


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        ("atomicAdd", "(address, value) (*(address) = (value))"),
        ("make_float4", "(x, y, z, w) make_float4(x, y, z, w + 1e-3f)"),
    ],
    ids=["lost_updates", "one_float_of_four"],
)
def test_a_wrong_kernel_fails_the_comparison(python, function, fault):
    # In a process of its own, as CuPy would keep the broken kernels for later tests.
    code = f"""
import backends, pytest
from hostcuda import gxx

def build_broken(names, source, defines, build=gxx.build_kernels):
    if not names[0].startswith("cupy_") and "{function}" in source:
        source = "#define {function}{fault}\\n" + source
    return build(names, source, defines)

gxx.build_kernels = build_broken
with pytest.raises(AssertionError) as failure:
    backends.assert_cupy_trains_as_numpy()
print(failure.value)"""
    assert "Not equal to tolerance" in python(code)


def test_a_kernel_that_does_not_compile_is_an_error(cupy):
    from hostcuda.gxx import CompileError

    kernel = cupy.ElementwiseKernel("float32 x", "float32 y", "y = x + missing", "broken")
    with pytest.raises(CompileError, match=r"(?s)broken.*missing"):
        kernel(cupy.ones(3, np.float32))


def test_builders_that_share_a_cache_each_get_their_own_kernel(monkeypatch, tmp_path):
    from hostcuda import gxx

    def answer_of(number):
        source = f'extern "C" void k(int) {{}}\nextern "C" {{ int answer = {number} + MORE; }}'
        source = "#pragma GCC visibility push(default)\n" + source
        library = ctypes.CDLL(str(gxx.build_kernels(["k"], source, ["-DMORE=10"])))
        return ctypes.c_int.in_dll(library, "answer").value

    monkeypatch.setattr(gxx, "CACHE", tmp_path)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer_of, [1, 1, 2, 2])) == [11, 11, 12, 12]
    assert len(list(tmp_path.glob("*.so"))) == 2


def test_memory_that_was_never_written_is_nan(cupy):
    with cupy.cuda.using_allocator(None):
        assert np.isnan(cupy.empty(5, np.float32).get()).all()


def test_a_graph_replays_kernels_and_not_python(cupy):
    values, steps = cupy.zeros(3, np.float32), iter([1.0, 10.0])
    replay = recorded(lambda: cupy.add(values, next(steps), out=values))
    assert_equal(values, [1, 1, 1])  # recording runs nothing
    assert_equal(replay(), [11, 11, 11])
    assert_equal(replay(), [21, 21, 21])


def on_the_default_stream(cupy, x):
    with cupy.cuda.Stream.null:
        x += 1


def copy_past_cupys_checks(cupy, x):
    host = np.empty(x.shape, x.dtype)
    x.data.copy_to_host_async(host.ctypes.data, x.nbytes, cupy.cuda.get_current_stream())


OFFENCES = {
    "stream_sync": lambda cupy, x: cupy.cuda.get_current_stream().synchronize(),
    "device_sync": lambda cupy, x: x.device.synchronize(),
    "branch": lambda cupy, x: bool(x.sum() > 0),
    "copy_to_host": lambda cupy, x: x.get(),
    "copy_from_host": lambda cupy, x: cupy.asarray(np.ones(3)),
    "raw_copy": copy_past_cupys_checks,
    "other_stream": on_the_default_stream,
    "cublas": lambda cupy, x: x @ x,
}


@pytest.mark.parametrize("offence", OFFENCES)
def test_what_a_graph_cannot_hold_is_an_error(cupy, offence):
    x, calls = cupy.ones((3, 3), np.float32), []

    def function():
        OFFENCES[offence](cupy, x)
        calls.append(offence)
        return x

    with pytest.raises(RuntimeError, match=r"(?i)captur"):
        recorded(function)
    assert len(calls) == 1  # it works until it is recorded
    assert_equal(recorded(lambda: x + x)(), 2 * x.get())  # and the device recovers


def test_a_sync_in_the_training_step_is_an_error(cupy, monkeypatch):
    def empty_after_a_sync(*arguments, empty=cupy.empty, **options):
        cupy.cuda.get_current_stream().synchronize()
        return empty(*arguments, **options)

    monkeypatch.setattr(cupy, "empty", empty_after_a_sync)
    with pytest.raises(RuntimeError, match="cudaErrorStreamCapture"):
        assert_cupy_trains_as_numpy()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("left", "right"), [((3, 4), (4, 5)), ((2, 3, 4), (2, 4, 5)), ((2, 1, 3, 4), (6, 4, 5))]
)
def test_the_stand_in_for_cublas(cupy, rng, dtype, left, right):
    a, b = rng.random(left, dtype), rng.random(right, dtype)
    for order in "CF":
        assert_close(cupy.asarray(a, order=order) @ cupy.asarray(b), a @ b)

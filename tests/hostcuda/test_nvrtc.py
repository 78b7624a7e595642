"""NVIDIA's own compiler, which needs no GPU, turns our kernels into code for an H100."""

import numpy as np
import pytest
from backends import assert_cupy_trains_as_numpy

import cbowkit

pytestmark = pytest.mark.hostcuda


@pytest.fixture
def compile_for_sm_90(tmp_path):
    from cupy._core import core
    from cupy.cuda import compiler

    # CuPy's own options, and precompiled headers, which save a second for each jitted kernel.
    common = core.add_cupy_include_dirs(core.add_runtime_include_dirs(("-ftz=true",)))
    common += ("--pch", f"--pch-dir={tmp_path}")
    return lambda source, options=(): compiler.compile_using_nvrtc(
        source, options + common, arch="90", cache_in_memory=True
    )[0]


def test_nvrtc_compiles_every_kernel_of_ours(put, compile_for_sm_90):
    from hostcuda import kernels

    with kernels.launched() as launched:
        assert_cupy_trains_as_numpy()
        assert_cupy_trains_as_numpy(vector_size=37)
        cbowkit.create_contexts_target(put(np.arange(9)))
        cbowkit.Vectors("ab", put(np.eye(2))).most_similar("a")
    ours = [kernel for kernel in launched if kernel.is_ours]

    # If a kind went missing from the list, this test would pass without compiling it.
    jitted = {kernel for kernel in ours if "-DCUPY_JIT_MODE" in kernel.options}
    in_fours = {kernel for kernel in ours if "float4" in kernel.source}
    fused = {kernel for kernel in ours if "CUPY_FOR" in kernel.source} - jitted - in_fours
    assert all((jitted, in_fours, fused))

    for kernel in ours:
        binary = compile_for_sm_90(kernel.source, kernel.options)
        assert binary.startswith(b"\x7fELF"), kernel.name  # machine code, and not PTX
        assert f".text.{kernel.name}".encode() in binary


def test_nvrtc_refuses_a_kernel_that_only_a_host_can_run(compile_for_sm_90):
    import cupy

    source = 'extern "C" __global__ void host_only(int* out) { *out = abs(atoi("-7")); }'
    out = cupy.zeros(1, np.int32)
    cupy.RawKernel(source, "host_only")((1,), (1,), (out,))
    assert out.get().tolist() == [7]
    with pytest.raises(cupy.cuda.compiler.CompileException, match="atoi"):
        compile_for_sm_90(source)

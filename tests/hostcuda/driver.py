"""Sending CuPy's CUDA calls to the device in `device/`."""

import ctypes
import functools

from cuda.bindings import cydriver, cyruntime

from hostcuda import gxx

# Calls that share a function of the device. Any other goes to the function of its own name.
_SHARED = {
    "create_handle": (
        "cudaEventCreate",
        "cudaEventCreateWithFlags",
        "cudaStreamCreate",
        "cudaStreamCreateWithFlags",
        "cudaStreamCreateWithPriority",
    ),
    "destroy_graph": ("cudaGraphDestroy", "cudaGraphExecDestroy"),
    "succeed": (
        "cuModuleUnload",
        "cudaEventDestroy",
        "cudaEventQuery",
        "cudaEventRecord",
        "cudaGetLastError",
        "cudaStreamDestroy",
        "cudaStreamWaitEvent",
    ),
    "synchronize": (
        "cudaDeviceSynchronize",
        "cudaEventSynchronize",
        "cudaStreamQuery",
        "cudaStreamSynchronize",
    ),
}


@functools.cache
def _device():
    # Kernels are linked to nothing, and find their symbols in these.
    for library in ("libm.so.6", "libstdc++.so.6"):
        ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    device = ctypes.CDLL(str(gxx.build_device()), ctypes.RTLD_GLOBAL)
    device.count_launches.restype = device.count_graph_launches.restype = ctypes.c_long
    return device


def redirect():
    """Change the function pointers that CuPy copies from cuda-bindings when it is imported."""
    signature = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
    set_pointer = signature(("PyCapsule_SetPointer", ctypes.pythonapi))
    shared = {call: function for function, calls in _SHARED.items() for call in calls}
    for module in (cydriver, cyruntime):
        for call, capsule in module.__pyx_capi__.items():
            if call.startswith("cu"):
                function = getattr(_device(), shared.get(call, call), _device().refuse)
                set_pointer(capsule, ctypes.cast(function, ctypes.c_void_p))


def count_launches(library):
    """How often the kernels in a compiled file have run, alone or in a graph."""
    return _device().count_launches(bytes(library))


def count_graph_launches():
    return _device().count_graph_launches()

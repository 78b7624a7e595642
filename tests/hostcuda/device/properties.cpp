// What the device says of itself: it is one GPU, with the limits of an H100.
#include <cstring>

#include "../include/launch.h"
#include "cuda_api.h"

constexpr int cuda_version = 13000;
constexpr int multiprocessors = 132;

// These two answer the calls that have nothing to do here, and those that are not implemented.
EXPORT Status succeed() { return Success; }
EXPORT Status refuse() { return NotSupported; }

static Status answer(int* result, int value) {
  *result = value;
  return Success;
}

EXPORT Status cudaGetDeviceCount(int* count) { return answer(count, 1); }
EXPORT Status cudaGetDevice(int* device) { return answer(device, 0); }
EXPORT Status cudaSetDevice(int device) { return device == 0 ? Success : InvalidDevice; }
EXPORT Status cudaDriverGetVersion(int* version) { return answer(version, cuda_version); }
EXPORT Status cudaRuntimeGetVersion(int* version) { return answer(version, cuda_version); }

EXPORT Status cuCtxGetCurrent(void** context) {
  static char only_context;
  *context = &only_context;
  return Success;
}

EXPORT Status cudaDeviceGetAttribute(int* value, DeviceAttribute attribute, int) {
  switch (attribute) {
    case MaxThreadsPerBlock: return answer(value, max_block_size);
    case WarpSize: return answer(value, warpSize);
    case MultiProcessorCount: return answer(value, multiprocessors);
    case ComputeCapabilityMajor: return answer(value, 9);
    case ComputeCapabilityMinor: return answer(value, 0);
  }
  return answer(value, 0);  // the others that CuPy reads are optional features
}

EXPORT Status cuFuncGetAttribute(int* value, FunctionAttribute attribute, void*) {
  return attribute == FunctionMaxThreadsPerBlock ? answer(value, max_block_size) : NotSupported;
}

EXPORT Status cudaGetDeviceProperties(DeviceProperties* properties, int) {
  // CuPy also decodes the fields that follow, so they must not be left as they were.
  constexpr int cleared_bytes = 700;
  std::memset(properties, 0, cleared_bytes);
  std::strcpy(properties->name, "host memory");
  properties->warpSize = warpSize;
  return Success;
}

EXPORT const char* cudaGetErrorName(Status status) {
  switch (status) {
    case Success: return "cudaSuccess";
    case InvalidValue: return "cudaErrorInvalidValue";
    case MemoryAllocation: return "cudaErrorMemoryAllocation";
    case InvalidDevice: return "cudaErrorInvalidDevice";
    case InvalidKernelImage: return "cudaErrorInvalidKernelImage";
    case IllegalState: return "cudaErrorIllegalState";
    case SymbolNotFound: return "cudaErrorSymbolNotFound";
    case NotSupported: return "cudaErrorNotSupported";
    case StreamCaptureUnsupported: return "cudaErrorStreamCaptureUnsupported";
    case StreamCaptureInvalidated: return "cudaErrorStreamCaptureInvalidated";
    case StreamCaptureImplicit: return "cudaErrorStreamCaptureImplicit";
  }
  return "cudaErrorUnknown";
}

EXPORT const char* cudaGetErrorString(Status status) {
  return status == NotSupported ? "tests/hostcuda does not implement this call"
                                : "reported by the host-memory device";
}

EXPORT Status cuGetErrorName(Status status, const char** name) {
  *name = cudaGetErrorName(status);
  return Success;
}

EXPORT Status cuGetErrorString(Status status, const char** text) {
  *text = cudaGetErrorString(status);
  return Success;
}

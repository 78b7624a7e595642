// The numbers and layouts of CUDA's API that the device needs. The toolkit's own headers cannot be
// used, as they include files that come only with nvcc.
#pragma once

// What this marks takes the place of the CUDA function of the same name.
#define EXPORT extern "C" __attribute__((visibility("default")))

// The runtime and the driver give these the same numbers.
enum Status {
  Success = 0,
  InvalidValue = 1,
  MemoryAllocation = 2,
  InvalidDevice = 101,
  InvalidKernelImage = 200,
  IllegalState = 401,
  SymbolNotFound = 500,
  NotSupported = 801,
  StreamCaptureUnsupported = 900,
  StreamCaptureInvalidated = 901,
  StreamCaptureImplicit = 906,
};

enum DeviceAttribute {
  MaxThreadsPerBlock = 1,
  WarpSize = 10,
  MultiProcessorCount = 16,
  ComputeCapabilityMajor = 75,
  ComputeCapabilityMinor = 76,
};

enum FunctionAttribute { FunctionMaxThreadsPerBlock = 0 };
enum CaptureStatus { CaptureNone = 0, CaptureActive = 1, CaptureInvalidated = 2 };
enum MemoryType { UnregisteredMemory = 0, DeviceMemory = 2 };

struct PointerAttributes {
  MemoryType type;
  int device;
  const void* devicePointer;
  const void* hostPointer;
};

// The start of cudaDeviceProp, as far as the last field that CuPy needs.
struct DeviceProperties {
  char name[256];
  char uuid[16];
  char luid[8];
  unsigned luidDeviceNodeMask;
  unsigned long totalGlobalMem;
  unsigned long sharedMemPerBlock;
  int regsPerBlock;
  int warpSize;
};

using Stream = void*;

// Device memory, which is host memory that the device keeps a list of.
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "streams.h"

namespace {

constexpr size_t capacity = size_t{4} << 30;
constexpr size_t alignment = 512;
constexpr int poison = 0xff;  // NaN as a float, so that reading what was never written shows

std::map<const char*, size_t> allocations;
size_t allocated;
std::mutex listing;

void* allocate(size_t size) {
  void* memory = std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
  return memory ? std::memset(memory, poison, size) : nullptr;
}

bool is_on_device(const void* pointer) {
  std::lock_guard lock(listing);
  const char* address = static_cast<const char*>(pointer);
  auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return false;
  auto [start, size] = *std::prev(next);
  return address < start + size;
}

}  // namespace

EXPORT Status cudaMemGetInfo(size_t* free, size_t* total) {
  *free = capacity - allocated;
  *total = capacity;
  return Success;
}

EXPORT Status cudaMalloc(char** memory, size_t size) {
  std::lock_guard lock(listing);
  *memory = size <= capacity - allocated ? static_cast<char*>(allocate(size)) : nullptr;
  if (!*memory) return MemoryAllocation;
  allocations[*memory] = size;
  allocated += size;
  return Success;
}

EXPORT Status cudaFree(char* memory) {
  std::lock_guard lock(listing);
  auto allocation = allocations.extract(memory);
  if (!allocation) return memory ? InvalidValue : Success;
  allocated -= allocation.mapped();
  std::free(memory);
  return Success;
}

EXPORT Status cudaHostAlloc(void** memory, size_t size, unsigned) {
  *memory = allocate(size);
  return *memory ? Success : MemoryAllocation;
}

EXPORT Status cudaFreeHost(void* memory) {
  std::free(memory);
  return Success;
}

EXPORT Status cudaPointerGetAttributes(PointerAttributes* attributes, const void* pointer) {
  *attributes = is_on_device(pointer) ? PointerAttributes{DeviceMemory, 0, pointer, nullptr}
                                      : PointerAttributes{UnregisteredMemory, 0, nullptr, pointer};
  return Success;
}

// The addresses tell the direction of a copy, since its stated kind may be "default".
EXPORT Status cudaMemcpyAsync(void* to, const void* from, size_t size, int, Stream stream) {
  if (!is_on_device(to) || !is_on_device(from)) {
    if (Status status = forbid_in_capture()) return status;
  }
  return submit(stream, [=] { std::memmove(to, from, size); });
}

EXPORT Status cudaMemcpy(void* to, const void* from, size_t size, int kind) {
  return cudaMemcpyAsync(to, from, size, kind, nullptr);
}

EXPORT Status cudaMemsetAsync(void* memory, int byte, size_t size, Stream stream) {
  return submit(stream, [=] { std::memset(memory, byte, size); });
}

EXPORT Status cudaMemset(void* memory, int byte, size_t size) {
  return cudaMemsetAsync(memory, byte, size, nullptr);
}

// What the device and a compiled kernel know of each other.
#pragma once

constexpr int warpSize = 32;
constexpr int max_block_size = 1024;

struct uint3 {
  unsigned x, y, z;
};

// How to call a kernel whose parameters the device does not know.
struct Entry {
  int arity;
  const unsigned long* sizes;
  void (*call)(void** arguments);
};

#pragma GCC visibility push(default)
extern "C" {
extern uint3 threadIdx, blockIdx, blockDim, gridDim;
extern unsigned long long offers[max_block_size];  // each thread's value in a shuffle
void wait_for_warp();
void wait_for_block();
}
#pragma GCC visibility pop

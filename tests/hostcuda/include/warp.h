// Barriers and shuffles. Masks are ignored: every lane that has not left takes part.
#pragma once

#include <cstring>

#include "launch.h"

inline void __syncthreads() { wait_for_block(); }
inline void __syncwarp(unsigned = 0) { wait_for_warp(); }

inline int own_lane() { return threadIdx.x % warpSize; }

// The `value` of another lane, or the caller's own if there is no such lane.
template <class T>
T value_in_lane(T value, int lane) {
  static_assert(sizeof value <= sizeof *offers);
  std::memcpy(&offers[threadIdx.x], &value, sizeof value);
  wait_for_warp();
  if (0 <= lane && lane < warpSize) {
    std::memcpy(&value, &offers[threadIdx.x - own_lane() + lane], sizeof value);
  }
  wait_for_warp();  // or a lane could make its next offer before this one is read
  return value;
}

// With a `width`, a warp shuffles as several narrower ones.
template <class T>
T __shfl_sync(unsigned, T value, int lane, int width = warpSize) {
  return value_in_lane(value, own_lane() / width * width + (lane & (width - 1)));
}

template <class T>
T __shfl_up_sync(unsigned, T value, int distance, int width = warpSize) {
  return value_in_lane(value, own_lane() % width >= distance ? own_lane() - distance : -1);
}

template <class T>
T __shfl_down_sync(unsigned, T value, int distance, int width = warpSize) {
  return value_in_lane(value, own_lane() % width + distance < width ? own_lane() + distance : -1);
}

template <class T>
T __shfl_xor_sync(unsigned, T value, int bits, int width = warpSize) {
  int lane = own_lane() ^ bits;
  return value_in_lane(value, lane / width <= own_lane() / width ? lane : -1);
}

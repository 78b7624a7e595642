// CUDA's built-in types and functions, as far as the kernels use them.
#pragma once

#include <math.h>
#include <stdlib.h>

struct alignas(16) float4 {
  float x, y, z, w;
};

inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }

// These are overloads in CUDA, and kernels count on their arguments being converted. Atomics need
// no lock, as a thread is never interrupted.
#define FOR_NUMBER(T)                               \
  inline T min(T a, T b) { return b < a ? b : a; }  \
  inline T max(T a, T b) { return b > a ? b : a; }  \
  inline T atomicAdd(T* address, T value) {         \
    T old = *address;                               \
    *address = old + value;                         \
    return old;                                     \
  }

#define FOR_INTEGER(T)                                  \
  FOR_NUMBER(T)                                         \
  inline T atomicCAS(T* address, T expected, T value) { \
    T old = *address;                                   \
    if (old == expected) *address = value;              \
    return old;                                         \
  }

FOR_INTEGER(int)
FOR_INTEGER(unsigned)
FOR_INTEGER(unsigned long long)
FOR_NUMBER(float)
FOR_NUMBER(double)
#undef FOR_INTEGER
#undef FOR_NUMBER

// CUDA has no atomics for these. CuPy's headers add one.
inline long min(long a, long b) { return b < a ? b : a; }
inline long max(long a, long b) { return b > a ? b : a; }
inline long long min(long long a, long long b) { return b < a ? b : a; }
inline long long max(long long a, long long b) { return b > a ? b : a; }

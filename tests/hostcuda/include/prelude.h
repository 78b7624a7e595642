// Comes before every kernel, and makes CUDA C a dialect of C++. It is precompiled, so it also holds
// the headers that CuPy's kernels start with: parsing them takes longer than all the rest.
#include <cassert>
#include <cfloat>
#include <climits>
#include <cstddef>

#include "entry.h"
#include "intrinsics.h"
#include "warp.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static  // blocks run one after another

#include <cupy/complex.cuh>
#include <cupy/carray.cuh>
#include <cupy/atomics.cuh>
#include <cupy/math_constants.h>

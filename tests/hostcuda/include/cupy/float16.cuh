// Hides CuPy's header, which needs CUDA's half-precision intrinsics. Many kernels include it, and
// one that really uses float16 fails to compile.

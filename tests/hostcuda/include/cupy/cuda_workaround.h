// Hides CuPy's header, which gives NVRTC the parts of the standard library that g++ has already.
#include <tuple>

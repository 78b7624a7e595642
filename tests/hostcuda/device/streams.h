#pragma once

#include <functional>

#include "cuda_api.h"

using Work = std::function<void()>;

// Does `work` at once, or records it if `stream` is being captured.
Status submit(Stream stream, Work work);

// For what a graph cannot hold. During a capture this fails, and so does the capture.
Status forbid_in_capture();

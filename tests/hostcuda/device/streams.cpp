// Streams, events and graphs. Work is done as it is submitted, so there is never any to wait for.
//
// The rules of capture are stricter than CUDA's. It lets a program use other streams meanwhile, and
// records copies to and from pinned memory. In a training step either would be a mistake that a GPU
// does not report: the work would be missing from the replays, or read a buffer that is long gone.
#include "streams.h"

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace {

using Graph = std::vector<Work>;

struct Capture {
  Stream stream;
  Graph graph;
  bool invalidated;
};

std::optional<Capture> capture;
std::recursive_mutex busy;  // CuPy releases the GIL, and only one kernel can run at a time
long graph_launches;

Status invalidate(Status reason) {
  capture->invalidated = true;
  return reason;
}

}  // namespace

Status submit(Stream stream, Work work) {
  std::lock_guard lock(busy);
  if (!capture) {
    work();
    return Success;
  }
  if (stream != capture->stream) return invalidate(StreamCaptureImplicit);
  if (capture->invalidated) return StreamCaptureInvalidated;
  capture->graph.push_back(std::move(work));
  return Success;
}

Status forbid_in_capture() { return capture ? invalidate(StreamCaptureUnsupported) : Success; }

// For streams and events alike, which have no state.
EXPORT Status create_handle(void** handle) {
  static std::uintptr_t last = 2;  // the default streams are 0, 1 and 2
  *handle = reinterpret_cast<void*>(++last);
  return Success;
}

EXPORT Status synchronize() { return forbid_in_capture(); }

EXPORT Status cudaStreamBeginCapture(Stream stream, int) {
  if (capture) return IllegalState;
  if (!stream) return StreamCaptureUnsupported;
  capture = Capture{stream, {}, false};
  return Success;
}

EXPORT Status cudaStreamIsCapturing(Stream stream, CaptureStatus* status) {
  if (!capture || stream != capture->stream) {
    *status = CaptureNone;
  } else {
    *status = capture->invalidated ? CaptureInvalidated : CaptureActive;
  }
  return Success;
}

EXPORT Status cudaStreamEndCapture(Stream stream, Graph** graph) {
  if (!capture || stream != capture->stream) return IllegalState;
  *graph = capture->invalidated ? nullptr : new Graph(std::move(capture->graph));
  capture.reset();
  return *graph ? Success : StreamCaptureInvalidated;
}

EXPORT Status cudaGraphInstantiate(Graph** executable, const Graph* graph) {
  *executable = new Graph(*graph);
  return Success;
}

EXPORT Status destroy_graph(Graph* graph) {
  delete graph;
  return Success;
}

EXPORT Status cudaGraphLaunch(const Graph* graph, Stream stream) {
  if (Status status = forbid_in_capture()) return status;
  return submit(stream, [graph] {
    ++graph_launches;
    for (const Work& work : *graph) work();
  });
}

EXPORT long count_graph_launches() { return graph_launches; }

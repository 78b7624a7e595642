// A block's threads, as coroutines that take turns. Each runs until it ends or must wait.
#include "threads.h"

#include "coroutine.h"
#include "cuda_api.h"

#pragma GCC visibility push(default)
extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
unsigned long long offers[max_block_size];
}
#pragma GCC visibility pop

namespace {

enum State { Ready, WaitingForWarp, WaitingForBlock, Finished, StateCount };

constexpr int cache_line = 64;
// With a round size, the tops of all stacks would compete for one set of the cache.
alignas(cache_line) char stacks[max_block_size][64 * 1024 + 3 * cache_line];
Paused paused[max_block_size], scheduler;
State states[max_block_size];
unsigned population[StateCount];
State woken;  // the state whose threads are having their turns

const Entry* kernel;
void** kernel_arguments;

// Where to go for the next turn, looking from thread `first` on.
Paused next_turn(unsigned first) {
  for (unsigned thread = first; thread < blockDim.x; ++thread) {
    if (states[thread] != woken) continue;
    threadIdx.x = thread;
    return paused[thread];
  }
  return scheduler;
}

void pause_as(State state) {
  unsigned thread = threadIdx.x;
  states[thread] = state;
  ++population[state];
  switch_between(&paused[thread], next_turn(thread + 1));
}

// A coroutine serves the same thread number in every block of every launch.
void serve() {
  while (true) {
    kernel->call(kernel_arguments);
    offers[threadIdx.x] = ~0ull;  // shuffling from a thread that has left gives NaN
    pause_as(Finished);
  }
}

// Gives a turn to each thread in `state`, and tells whether there was one.
bool wake(State state) {
  if (population[state] == 0) return false;
  population[state] = 0;
  woken = state;
  switch_between(&scheduler, next_turn(0));
  return true;
}

void run_block() {
  for (unsigned thread = 0; thread < blockDim.x; ++thread) states[thread] = Ready;
  population[Ready] = blockDim.x;
  // The block's barrier opens only when no warp can get any further.
  while (wake(Ready) || wake(WaitingForWarp) || wake(WaitingForBlock)) {
  }
}

}  // namespace

EXPORT void wait_for_warp() { pause_as(WaitingForWarp); }
EXPORT void wait_for_block() { pause_as(WaitingForBlock); }

void run_grid(const Entry& entry, void** arguments, unsigned blocks, unsigned threads) {
  for (unsigned thread = 0; thread < threads; ++thread) {
    if (!paused[thread]) paused[thread] = new_coroutine(serve, stacks[thread], sizeof *stacks);
  }
  kernel = &entry;
  kernel_arguments = arguments;
  gridDim = {blocks, 1, 1};
  blockDim = {threads, 1, 1};
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block();
}

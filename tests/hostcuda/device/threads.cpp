// A block's threads, as coroutines that take turns. Each runs until it ends or must wait.
//
// ucontext gives each its stack. The switches, of which the suite makes hundreds of millions, use
// the compiler's own setjmp: swapcontext makes a system call, and the C library's setjmp is slow.
#include "threads.h"

#include <ucontext.h>

#include "cuda_api.h"

#pragma GCC visibility push(default)
extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
unsigned long long offers[max_block_size];
}
#pragma GCC visibility pop

namespace {

enum State { Ready, WaitingForWarp, WaitingForBlock, Finished, StateCount };

using Place = void* [5];  // what __builtin_setjmp needs

constexpr int cache_line = 64;
// With a round size, the tops of all stacks would compete for one set of the cache.
char stacks[max_block_size][16 * 1024 + 3 * cache_line];
Place places[max_block_size], scheduler;
State states[max_block_size];
unsigned population[StateCount];
State woken;  // the state whose threads are having their turns

const Entry* kernel;
void** kernel_arguments;

// A jump may not be in the function that saved the place.
[[gnu::noinline, noreturn]] void jump(Place place) { __builtin_longjmp(place, 1); }

[[gnu::noinline]] void switch_between(Place from, Place to) {
  if (!__builtin_setjmp(from)) jump(to);
}

// Where to go for the next turn, looking from thread `first` on.
void** next_turn(unsigned first) {
  for (unsigned thread = first; thread < blockDim.x; ++thread) {
    if (states[thread] != woken) continue;
    threadIdx.x = thread;
    return places[thread];
  }
  return scheduler;
}

void pause_as(State state) {
  unsigned thread = threadIdx.x;
  states[thread] = state;
  ++population[state];
  switch_between(places[thread], next_turn(thread + 1));
}

// A coroutine serves the same thread number in every block of every launch.
void serve(int thread) {
  switch_between(places[thread], scheduler);
  while (true) {
    kernel->call(kernel_arguments);
    offers[thread] = ~0ull;  // shuffling from a thread that has left gives NaN
    pause_as(Finished);
  }
}

void create(int thread) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks[thread];
  context.uc_stack.ss_size = sizeof stacks[thread];
  makecontext(&context, reinterpret_cast<void (*)()>(serve), 1, thread);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// Gives a turn to each thread in `state`, and tells whether there was one.
bool wake(State state) {
  if (population[state] == 0) return false;
  population[state] = 0;
  woken = state;
  switch_between(scheduler, next_turn(0));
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
  static unsigned created;
  while (created < threads) create(created++);
  kernel = &entry;
  kernel_arguments = arguments;
  gridDim = {blocks, 1, 1};
  blockDim = {threads, 1, 1};
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block();
}

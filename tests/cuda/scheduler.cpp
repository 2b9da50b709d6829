// Runs a grid on one host thread. Each lane of a block is a fiber that gives way at barriers.
// Blocks run last to first, and lanes in alternating directions, so that no order can be relied on.
#include <cstdio>
#include <ucontext.h>

struct Dim3 { unsigned x; };
Dim3 threadIdx, blockIdx, blockDim, gridDim;
long long accesses, depth;  // memory accesses of the running lane, and of the launch's busiest

namespace {
constexpr int FINISHED = -1, MOST_LANES = 1024;
// swapcontext makes a system call, so it only starts a fiber; the compiler's own
// setjmp, which keeps three words, does the switching.
struct Lane { void* resume[5]; int site; bool started; char stack[(1 << 16) + 256]; } lanes[MOST_LANES];
void* scheduler[5];
void (*kernel)(void**);
void** arguments;
int gathering, gathered;
char failure[200];

[[noreturn]] __attribute__((noinline)) void jump(void** to) { __builtin_longjmp(to, 1); }

void give_way(int site) {
  Lane& lane = lanes[threadIdx.x];
  const long long own = accesses;
  lane.site = site;
  if (!__builtin_setjmp(lane.resume)) jump(scheduler);
  accesses = own;
}

void work() {
  for (;;) {
    accesses = 0;
    kernel(arguments);
    if (accesses > depth) depth = accesses;
    give_way(FINISHED);
  }
}

__attribute__((noinline)) void advance(Lane& lane) {
  if (__builtin_setjmp(scheduler)) return;
  if (lane.started) jump(lane.resume);
  lane.started = true;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {lane.stack, 0, sizeof lane.stack};
  makecontext(&context, work, 0);
  setcontext(&context);
}

bool run_block() {
  do {
    gathering = 0;
    for (unsigned turn = 0; turn < blockDim.x; ++turn) {
      threadIdx.x = (gridDim.x - blockIdx.x) % 2 ? blockDim.x - 1 - turn : turn;
      advance(lanes[threadIdx.x]);
      if (*failure) return false;
    }
    gathered = gathering;
    for (unsigned i = 1; i < blockDim.x; ++i) {
      if (lanes[i].site == lanes[0].site) continue;
      snprintf(failure, sizeof failure, "lanes 0 and %u do not reach the same barrier", i);
      return false;
    }
  } while (lanes[0].site != FINISHED);
  return true;
}
}

int meet(int site, int flag) {
  gathering |= flag != 0;
  give_way(site);
  return gathered;
}

void out_of_bounds(long long index, long long size) {
  snprintf(failure, sizeof failure, "index %lld is out of bounds for size %lld", index, size);
  jump(scheduler);
}

// Returns what went wrong, or nothing.
extern "C" const char* launch(void (*entry)(void**), void** values, int blocks, int threads) {
  kernel = entry, arguments = values, gridDim.x = blocks, blockDim.x = threads, *failure = 0;
  depth = 0;
  for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
    if (run_block()) continue;
    for (Lane& lane : lanes) lane.started = false;
    return failure;
  }
  return nullptr;
}

// GELU of halves. Each example compares a rung with the next.
#include <cuda_fp16.h>

#include "example.h"

constexpr int kCount = 64 << 20, kThreads = 256;

__device__ static float gelu(float x) { return 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x))); }

__global__ void gelu_double_literals(const __half* in, __half* out) {
  const float x = in[thread_index()];
  out[thread_index()] = float(0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x))));
}

__global__ void gelu_one_each(const __half* in, __half* out) { out[thread_index()] = gelu(in[thread_index()]); }

struct alignas(16) Packed {
  __half halves[8];
};

__global__ void gelu_eight_each(const Packed* in, Packed* out) {
  Packed own = in[thread_index()];
  for (__half& each : own.halves) each = gelu(each);
  out[thread_index()] = own;
}

static Pair step(int rung) {
  static const __half* in = repeating<__half>(kCount, fraction);
  static __half* out = zeros<__half>(kCount);
  const Launch rungs[] = {[] { gelu_double_literals<<<kCount / kThreads, kThreads>>>(in, out); },
                          [] { gelu_one_each<<<kCount / kThreads, kThreads>>>(in, out); },
                          [] { gelu_eight_each<<<kCount / 8 / kThreads, kThreads>>>((const Packed*)in, (Packed*)out); }};
  return compare(out, 1 << 20, rungs[rung], rungs[rung + 1], 2e-3f);
}

EXAMPLE(gelu_double_literals) { return step(0); }
EXAMPLE(gelu_one_each) { return step(1); }

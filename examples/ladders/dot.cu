// A dot product. Each example compares a rung with the next.
#include "example.h"

constexpr int kCount = 16 << 20, kThreads = 256;

__global__ void dot_atomic_each(const float* a, const float* b, float* sum) {
  atomicAdd(sum, a[thread_index()] * b[thread_index()]);
}

__global__ void dot_by_tree(const float* a, const float* b, float* sum) {
  __shared__ float parts[kThreads];
  parts[threadIdx.x] = a[thread_index()] * b[thread_index()];
  __syncthreads();
  for (int apart = blockDim.x / 2; apart > 0; apart /= 2) {
    if (threadIdx.x < apart) parts[threadIdx.x] += parts[threadIdx.x + apart];
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(sum, parts[0]);
}

__device__ static void add_for_block(float value, float* sum) {
  __shared__ float parts[kThreads / 32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value = warp_sum(threadIdx.x < kThreads / 32 ? parts[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(sum, value);
}

__global__ void dot_by_shuffles(const float* a, const float* b, float* sum) {
  float own = 0;
  for (int i = thread_index(); i < kCount; i += thread_count()) own += a[i] * b[i];
  add_for_block(own, sum);
}

static Pair step(int rung) {
  // Ones and zeros, so that any order of additions gives the same sum.
  static const float* a = repeating<float>(kCount, [](size_t i) { return scramble(i) % 2; });
  static const float* b = repeating<float>(kCount, [](size_t i) { return scramble(~i) % 2; });
  static float* sum = zeros(1);
  const Launch rungs[] = {[] { dot_atomic_each<<<kCount / kThreads, kThreads>>>(a, b, sum); },
                          [] { dot_by_tree<<<kCount / kThreads, kThreads>>>(a, b, sum); },
                          [] { dot_by_shuffles<<<4096, kThreads>>>(a, b, sum); }};
  return compare(sum, 1, rungs[rung], rungs[rung + 1]);
}

EXAMPLE(dot_atomic_each) { return step(0); }
EXAMPLE(dot_by_tree) { return step(1); }

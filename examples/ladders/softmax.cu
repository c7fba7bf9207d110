// The softmax of rows. Each example compares a rung with the next.
#include "example.h"

constexpr int kRows = 1 << 16, kLength = 1024;

__global__ void softmax_row_per_thread(const float* in, float* out, int n) {
  in += thread_index() * n, out += thread_index() * n;
  float most = -INFINITY, sum = 0;
  for (int i = 0; i < n; ++i) most = fmaxf(most, in[i]);
  for (int i = 0; i < n; ++i) sum += expf(in[i] - most);
  for (int i = 0; i < n; ++i) out[i] = expf(in[i] - most) / sum;
}

template <class Combine>
__device__ static float over_block(float value, Combine combine) {
  __shared__ float parts[1024];
  __syncthreads();
  parts[threadIdx.x] = value;
  __syncthreads();
  for (int apart = blockDim.x / 2; apart > 0; apart /= 2) {
    if (threadIdx.x < apart) parts[threadIdx.x] = combine(parts[threadIdx.x], parts[threadIdx.x + apart]);
    __syncthreads();
  }
  return parts[0];
}

__global__ void softmax_row_per_block(const float* in, float* out, int n) {
  in += blockIdx.x * n, out += blockIdx.x * n;
  float most = -INFINITY, sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) most = fmaxf(most, in[i]);
  most = over_block(most, [](float a, float b) { return fmaxf(a, b); });
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += expf(in[i] - most);
  sum = over_block(sum, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = expf(in[i] - most) / sum;
}

__device__ static float warp_max(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value = fmaxf(value, __shfl_xor_sync(~0u, value, distance));
  return value;
}

__global__ void softmax_row_per_warp(const float* in, float* out, int n) {
  in += thread_index() / 32 * n, out += thread_index() / 32 * n;
  float most = -INFINITY, sum = 0;
  for (int i = threadIdx.x % 32; i < n; i += 32) most = fmaxf(most, in[i]);
  most = warp_max(most);
  for (int i = threadIdx.x % 32; i < n; i += 32) sum += expf(in[i] - most);
  sum = warp_sum(sum);
  for (int i = threadIdx.x % 32; i < n; i += 32) out[i] = expf(in[i] - most) / sum;
}

// A warp reads its row once, 16 bytes to a lane. nvcc 13.0 leaves a loop rolled, so the row is in local memory.
__global__ void softmax_in_registers(const float4* in, float4* out) {
  constexpr int kEach = kLength / 4 / 32;
  const int first = thread_index() / 32 * (kLength / 4) + threadIdx.x % 32;
  float4 own[kEach];
  float most = -INFINITY, sum = 0;
  for (int i = 0; i < kEach; ++i) own[i] = in[first + 32 * i];
  for (const float4& v : own) most = fmaxf(most, fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)));
  most = warp_max(most);
  for (float4& v : own) {
    v = {expf(v.x - most), expf(v.y - most), expf(v.z - most), expf(v.w - most)};
    sum += v.x + v.y + v.z + v.w;
  }
  const float scale = 1 / warp_sum(sum);
  for (int i = 0; i < kEach; ++i)
    out[first + 32 * i] = {own[i].x * scale, own[i].y * scale, own[i].z * scale, own[i].w * scale};
}

static Pair step(int rung) {
  static const float* in = noise(kRows * kLength);
  static float* out = zeros(kRows * kLength);
  const Launch rungs[] = {[] { softmax_row_per_thread<<<kRows / 128, 128>>>(in, out, kLength); },
                          [] { softmax_row_per_block<<<kRows, 512>>>(in, out, kLength); },
                          [] { softmax_row_per_warp<<<kRows / 8, 256>>>(in, out, kLength); },
                          [] { softmax_in_registers<<<kRows / 8, 256>>>((const float4*)in, (float4*)out); }};
  return compare(out, 1 << 20, rungs[rung], rungs[rung + 1]);
}

EXAMPLE(softmax_row_per_thread) { return step(0); }
EXAMPLE(softmax_row_per_block) { return step(1); }
EXAMPLE(softmax_row_per_warp) { return step(2); }

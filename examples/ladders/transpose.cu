// The transpose of a square matrix. Each example compares a rung with the next.
#include "example.h"

constexpr int kSide = 8192, kTile = 32;

__global__ void transpose_directly(const float* in, float* out) {
  const int x = thread_index(), y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * kSide + y] = in[y * kSide + x];
}

// A block has kRows rows of threads.
template <int kPadding, int kRows>
__device__ static void through_a_tile(const float* in, float* out) {
  __shared__ float tile[kTile][kTile + kPadding];
  const int left = blockIdx.x * kTile, top = blockIdx.y * kTile, x = threadIdx.x;
#pragma unroll
  for (int y = 0; y < kTile; y += kRows) tile[y + threadIdx.y][x] = in[(top + y + threadIdx.y) * kSide + left + x];
  __syncthreads();
#pragma unroll
  for (int y = 0; y < kTile; y += kRows) out[(left + y + threadIdx.y) * kSide + top + x] = tile[x][y + threadIdx.y];
}

__global__ void transpose_unpadded(const float* in, float* out) { through_a_tile<0, 32>(in, out); }
__global__ void transpose_padded(const float* in, float* out) { through_a_tile<1, 32>(in, out); }
__global__ void transpose_four_each(const float* in, float* out) { through_a_tile<1, 8>(in, out); }

static Pair step(int rung) {
  static const float* in = noise(kSide * kSide);
  static float* out = zeros(kSide * kSide);
  static const dim3 grid(kSide / kTile, kSide / kTile), square(kTile, kTile);
  const Launch rungs[] = {[] { transpose_directly<<<grid, square>>>(in, out); },
                          [] { transpose_unpadded<<<grid, square>>>(in, out); },
                          [] { transpose_padded<<<grid, square>>>(in, out); },
                          [] { transpose_four_each<<<grid, dim3(kTile, 8)>>>(in, out); }};
  return compare(out, 1 << 20, rungs[rung], rungs[rung + 1]);
}

EXAMPLE(transpose_directly) { return step(0); }
EXAMPLE(transpose_unpadded) { return step(1); }
EXAMPLE(transpose_padded) { return step(2); }

// Programs for the GPU tests, chosen by the first argument. Each prints a checksum of its results.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

constexpr int N = 1024;
float *in, *out, *sums;

__global__ void copy(const float* in, float* out) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  out[t] = in[t];
}

__global__ void transpose(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}

// Each warp makes exactly `loads` + 1 load requests. Adding in place shows a rerun that was not undone.
template <int Id>
__global__ void work(const volatile float* in, float* sums, int loads) {
  float sum = 0;
  for (int i = 0; i < loads; ++i) sum += in[threadIdx.x + 32 * (i % 64)];
  sums[32 * Id + threadIdx.x] += sum;
}

__global__ void tiled(float* sums) {
  __shared__ float tile[256];
  extern __shared__ float more[];
  float own[64] = {};
#pragma unroll 1
  for (int i = 0; i < 64; ++i) own[int(sums[5000 + i]) & 63] += i;
  tile[threadIdx.x] = own[int(sums[5000]) & 63];
  more[threadIdx.x] = threadIdx.x;
  __syncthreads();
  sums[4096 + threadIdx.x] = tile[31 - threadIdx.x] - more[31 - threadIdx.x];
}

// A warp stores along a row of the tile, and loads down a column, which lies in one bank.
__global__ void conflicting(float* out) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void ncclDevKernel_AllReduce(float* sums) { sums[4000] += 1; }
__global__ void speak() { printf("said once\n"); }

__device__ int tally;

// A rerun that is not undone shows in each kind of memory.
__global__ void touch_everything(int* managed, int* pinned, float* sums) {
  sums[6000] += ++tally + ++*managed + ++*pinned;
  printf("touched %d\n", tally);
}

__global__ void stream_through(const float4* in, float4* out) {
  const size_t t = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  out[t] = in[t];  // waits for its load
}

__global__ void multiply_on(float* out) {
  float value = threadIdx.x;
#pragma unroll 64
  for (int i = 0; i < 4096; ++i) value = value * value + 0.25f;  // waits for its last result
  if (value == 12345) *out = value;
}

// Each thread reads `Id` + 1 floats, so that every kernel has a count of its own.
template <int Id>
__global__ void gather(const float* in, float* out) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int i = 0; i <= Id; ++i) sum += in[(t + i * 4096) % (N * N)];
  out[t] += sum;
}

__global__ void scale_in_place(float4* values) { values[size_t(blockIdx.x) * blockDim.x + threadIdx.x].x += 1; }

// Like a receive, it ends only after something that the program launches later, or gives up after seconds.
__global__ void ncclDevKernel_SendRecv(volatile int* arrived, int step) {
  const long long end = clock64() + 8000000000LL;
  while (*arrived <= step && clock64() < end) continue;
}
__global__ void arrive(int* arrived, int step) { *arrived = step + 1; }

template <int Id>
void launch(int loads, cudaStream_t stream = nullptr) {
  work<Id><<<1, 32, 0, stream>>>(in, sums, loads);
}

template <int... Ids>
void launch_each(std::integer_sequence<int, Ids...>) {
  (launch<Ids>(10 * Ids), ...);
}

template <int... Ids>
void gather_each(std::integer_sequence<int, Ids...>) {
  (gather<Ids><<<N * N / 256, 256>>>(in, out), ...);
}

void repeat(int times, const std::function<void(int)>& body) {
  for (int step = 0; step < times; ++step) body(step);
}

void known() {
  repeat(30, [](int) {
    copy<<<1, 128>>>(in, out);
    transpose<<<dim3(N / 4, N / 4), dim3(4, 4)>>>(in, out, N);
    launch<0>(9);
  });
}

void irregular() {
  repeat(3, [](int) { launch<0>(1), launch<5>(1); });
  repeat(60, [](int step) {
    launch<0>(99), launch<1>(9), launch<0>(999), launch<2>(19);
    if (step % 4 == 3) launch<0>(99), launch<3>(29);
  });
}

void loops_in_turn() {
  repeat(12, [](int) { launch<0>(9); });
  repeat(12, [](int) { launch<1>(99); });
  repeat(12, [](int) { launch<2>(999); });
  repeat(12, [](int) { launch<3>(9999); });
}

void entry_points() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch<4>(4, stream), launch<4>(4, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  repeat(12, [&](int) {
    int loads = 2;
    void* arguments[] = {&in, &sums, &loads};
    cudaLaunchConfig_t config{dim3(1), dim3(32), 0, stream};
    cudaLaunchKernelEx(&config, work<1>, in, sums, 1);
    cudaLaunchCooperativeKernel((void*)work<2>, 1, 32, arguments, 0, stream);
    std::thread([] { launch<3>(3, cudaStreamPerThread), cudaStreamSynchronize(cudaStreamPerThread); }).join();
    cudaGraphLaunch(executable, stream);
    ncclDevKernel_AllReduce<<<1, 1, 0, stream>>>(sums);
    cudaMemsetAsync(out, 0, 4096, stream);
    cudaMemcpyAsync(out + N, in, 8192, cudaMemcpyDeviceToDevice, stream);
    tiled<<<1, 32, 512, stream>>>(sums);
  });
}

void markers() {
  launch<0>(0);
  nvtxMarkA("begin");
  repeat(3, [](int) {
    nvtxRangePushA("step");
    launch<1>(1);
    nvtxRangePushW(L"größe");
    launch<2>(2);
    nvtxRangePop();
    nvtxRangePop();
  });
  const nvtxRangeId_t range = nvtxRangeStartA("across threads");
  std::thread([&] { launch<3>(3), nvtxRangeEnd(range); }).join();
  cudaProfilerStart();
  launch<4>(4), launch<4>(4);
  cudaProfilerStop();
  launch<5>(5);
}

void threads() {
  std::thread other([] { repeat(300, [](int) { launch<2>(19, cudaStreamPerThread), launch<3>(29, cudaStreamPerThread); }); });
  repeat(300, [](int) { launch<0>(4), launch<1>(9); });
  other.join();
}

void allocate() {
  std::vector<float> values(N * N);
  for (size_t i = 0; i < values.size(); ++i) values[i] = i % 7;
  for (float** array : {&in, &out, &sums}) cudaMalloc(array, N * N * sizeof(float));
  cudaMemcpy(in, values.data(), N * N * sizeof(float), cudaMemcpyHostToDevice);
  for (float* array : {out, sums}) cudaMemset(array, 0, N * N * sizeof(float));
  cudaDeviceSynchronize();
}

void rehearsed() {
  int *managed, *pinned;
  cudaMallocManaged(&managed, sizeof(int)), cudaMallocHost(&pinned, sizeof(int));
  *managed = *pinned = 0;
  touch_everything<<<1, 1>>>(managed, pinned, sums);
  transpose<<<dim3(N / 4, N / 4), dim3(4, 4)>>>(in, out, N);
  cudaDeviceSynchronize();
  printf("%d %d\n", *managed, *pinned);
}

// One kernel at the memory's limit and one that leaves it idle, each for about 0.2 ms.
void two_limits(int steps, bool in_graph) {
  constexpr int kBlocks = 1 << 16;
  float4* buffer;
  cudaStream_t stream;
  cudaMalloc(&buffer, 2 * sizeof(float4) * kBlocks * 256), cudaStreamCreate(&stream);
  const auto step = [&](int) {
    stream_through<<<kBlocks, 256, 0, stream>>>(buffer, buffer + kBlocks * 256);
    multiply_on<<<4096, 256, 0, stream>>>(out);
    launch<0>(9, stream);
  };
  if (!in_graph) return repeat(steps, step);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), step(0), cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  repeat(steps, [&](int) { cudaGraphLaunch(executable, stream); });
}

// Managed memory is never put back, so a kernel that runs once on it can only be sampled.
void managed() {
  constexpr size_t kBlocks = 1 << 14, kBytes = kBlocks * 256 * sizeof(float4);
  float4* values;
  cudaMallocManaged(&values, kBytes), cudaMemset(values, 0, kBytes);
  cudaMemPrefetchAsync(values, kBytes, {cudaMemLocationTypeDevice, 0}, 0);
  scale_in_place<<<kBlocks, 256>>>(values);
  cudaDeviceSynchronize();
  printf("%g\n", values[12345].x);
}

// The context goes away while a window of samples is open.
void reset_in_window() {
  two_limits(4, true);
  cudaDeviceReset();
  allocate();
  launch<1>(19);
}

// As a data loader does, a thread writes to pinned memory with no CUDA call.
void loader() {
  std::atomic<int> state = 0;
  std::thread filler([&] {
    volatile long* batch;
    cudaMallocHost(const_cast<long**>(&batch), sizeof(long));
    long written = *batch = 0;
    for (state = 1; state == 1; ++written) *batch = *batch + 1;
    puts(*batch == written ? "nothing was undone" : "a write was undone");
  });
  while (!state) continue;
  repeat(20, [](int) { launch<0>(9), launch<1>(19); });
  state = 2;
  filler.join();
}

void pooled() {
  float* own;
  cudaMallocAsync(&own, 4096, nullptr), cudaMemset(own, 0, 4096);
  work<0><<<1, 32>>>(in, own, 9);
  cudaMemcpy(sums, own, 4096, cudaMemcpyDeviceToDevice);
}

void early_receive() {
  int* arrived;
  cudaStream_t side, main;
  cudaMalloc(&arrived, sizeof(int)), cudaMemset(arrived, 0, sizeof(int));
  cudaStreamCreate(&side), cudaStreamCreate(&main);
  // Loading a kernel lazily waits for the GPU, with or without a profiler.
  arrive<<<1, 1>>>(arrived, -1), launch<0>(9), cudaDeviceSynchronize();
  repeat(30, [&](int step) {
    launch<0>(9, main);
    ncclDevKernel_SendRecv<<<1, 1, 0, side>>>(arrived, step);
    arrive<<<1, 1, 0, main>>>(arrived, step);
    cudaDeviceSynchronize();
  });
}

int main(int, char** argv) {
  const std::map<std::string, std::function<void()>> scenarios = {
      {"known", known},
      {"irregular", irregular},
      {"entry-points", entry_points},
      {"markers", markers},
      {"threads", threads},
      {"rehearsed", rehearsed},
      {"loader", loader},
      {"pooled", pooled},
      {"managed", managed},
      {"reset-in-window", reset_in_window},
      {"twenty-five", [] { gather_each(std::make_integer_sequence<int, 25>()); }},
      {"two-limits", [] { two_limits(100, false); }},
      {"long-graph", [] { two_limits(2000, true); }},
      {"graph", [] { two_limits(8, true); }},
      {"early-receive", early_receive},
      {"patched", loops_in_turn},
      {"growing", [] { repeat(20, [](int step) { launch<0>(9), copy<<<1 + step, 32>>>(in, out), launch<1>(19); }); }},
      {"conflicts", [] { conflicting<<<100, dim3(32, 32)>>>(out); }},
      {"nothing", [] {}},
      {"one-shot", [] { launch_each(std::make_integer_sequence<int, 12>()), speak<<<1, 1>>>(); }},
      {"alternating", [] { repeat(80, [](int step) { launch<0>(step % 2 ? 999 : 99); }); }},
      {"drifting", [] { repeat(40, [](int step) { launch<0>(100 << step % 11), launch<1>(9); }); }},
      {"long-step", [] { repeat(10, [](int) { repeat(3000, [](int i) { i % 3 ? launch<0>(9) : launch<1>(19); }), launch<2>(29); }); }},
      {"reset", [] { repeat(4, [](int) { launch<0>(9), launch<2>(9); }), launch<0>(9), cudaDeviceReset(), allocate(), launch<1>(19); }},
      {"no-wait", [] { launch<0>(1000000), std::exit(7); }},
      {"killed", [] { launch<0>(9), cudaDeviceSynchronize(), sleep(1), _exit(3); }},
      {"fork", [] { launch<0>(9), fork() ? void(wait(nullptr)) : (nvtxMarkA("child"), std::exit(0)), launch<1>(9); }},
  };
  allocate();
  scenarios.at(argv[1])();
  if (const cudaError_t error = cudaDeviceSynchronize() ?: cudaGetLastError()) return puts(cudaGetErrorString(error)), 1;
  double checksum = 0;
  std::vector<float> values(N * N);
  for (float* array : {out, sums}) {
    cudaMemcpy(values.data(), array, N * N * sizeof(float), cudaMemcpyDeviceToHost);
    for (size_t i = 0; i < values.size(); ++i) checksum += values[i] * (i % 13 + 1.0);
  }
  printf("checksum %.0f\n", checksum);
}

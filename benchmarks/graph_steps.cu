// Replays a graph, and prints its mean step: run it plainly, and under `lanescope run` for the estimate.
//   graph_steps KERNELS KERNEL_US WAITS HOST_US BRANCHES STEPS
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr long kCyclesPerUs = 1980;  // on Hopper

__global__ void spin(long cycles) {
  for (const long began = clock64(); clock64() - began < cycles;) continue;
}

double now_us() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// After its first kernel, it forks to each stream and joins again, over and over.
cudaGraphExec_t build(int kernels, int kernel_us, const std::vector<cudaStream_t>& streams) {
  cudaEvent_t event;
  cudaEventCreate(&event);
  const auto follow = [&](cudaStream_t later, cudaStream_t earlier) {
    if (later != earlier) cudaEventRecord(event, earlier), cudaStreamWaitEvent(later, event);
  };
  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  spin<<<1, 32, 0, streams[0]>>>(1);
  for (int made = 1; made < kernels; made += streams.size()) {
    for (cudaStream_t stream : streams) follow(stream, streams[0]);
    for (cudaStream_t stream : streams) spin<<<1, 32, 0, stream>>>(kernel_us * kCyclesPerUs);
    for (cudaStream_t stream : streams) follow(streams[0], stream);
  }
  cudaGraph_t captured;
  cudaGraphExec_t graph;
  cudaStreamEndCapture(streams[0], &captured);
  cudaGraphInstantiate(&graph, captured);
  return graph;
}

int main(int count, char** arguments) {
  if (count != 7) return std::puts("graph_steps KERNELS KERNEL_US WAITS HOST_US BRANCHES STEPS"), 2;
  const auto number = [&](int place) { return std::atoi(arguments[place]); };
  const int waits = number(3), host_us = number(4), steps = number(6);
  std::vector<cudaStream_t> streams(number(5));
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  const cudaGraphExec_t graph = build(number(1), number(2), streams);
  cudaGraphLaunch(graph, streams[0]);
  cudaDeviceSynchronize();

  const double began = now_us();
  double in_calls = 0;
  for (int step = 0; step < steps; ++step) {
    const double called = now_us();
    cudaGraphLaunch(graph, streams[0]);
    in_calls += now_us() - called;
    if (waits) cudaStreamSynchronize(streams[0]);
    for (const double working = now_us(); now_us() - working < host_us;) continue;
  }
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  std::printf("a step takes %.1f us, and its launch call %.1f\n", (now_us() - began) / steps, in_calls / steps);
}

// Replays a graph of 250 short kernels that also fills, copies and branches, as a model's does. One is long
// enough to be sampled.
#include <cuda_profiler_api.h>
#include <poll.h>

#include <string>

#include "common.h"

constexpr int kParts = 400;
cudaStream_t stream;
cudaGraphExec_t graph;

void build(int* values) {
  int* zeros_of_branch = zeros(1);
  cudaStream_t branch;
  cudaEvent_t forked, joined;
  cudaStreamCreate(&stream), cudaStreamCreate(&branch), cudaEventCreate(&forked), cudaEventCreate(&joined);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaEventRecord(forked, stream), cudaStreamWaitEvent(branch, forked);
  bump<1><<<1, kThreads, 0, branch>>>(zeros_of_branch);
  cudaEventRecord(joined, branch);
  launch<kParts - 1>(values, stream);
  for (int node = 2; node < 250; ++node) {
    launch<0>(values, stream);
    if (node % 50 == 10) cudaMemsetAsync(values + 2 * kElements, 0, 64, stream);
    if (node % 50 == 20) cudaMemcpyAsync(values + 2 * kElements, values, 64, cudaMemcpyDeviceToDevice, stream);
  }
  cudaStreamWaitEvent(stream, joined);
  cudaGraph_t captured;
  check(cudaStreamEndCapture(stream, &captured));
  check(cudaGraphInstantiate(&graph, captured));
}

__global__ void spin(long cycles) {
  for (const long began = clock64(); clock64() - began < cycles;) continue;
}

// With the queue full of these, a launch blocks for long.
void build_slow() {
  cudaGraph_t captured;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (long cycles : {4'000'000, 1}) spin<<<1, 1, 0, stream>>>(cycles);
  check(cudaStreamEndCapture(stream, &captured));
  check(cudaGraphInstantiate(&graph, captured));
}

void replay(int times) {
  for (int time = 0; time < times; ++time) check(cudaGraphLaunch(graph, stream));
}

long used_mb() {
  size_t free = 0, total = 0;
  check(cudaDeviceSynchronize());
  check(cudaMemGetInfo(&free, &total));
  return (total - free) >> 20;
}

// Keeps so many launches queued, and answers each line of its input with the GPU's memory in use.
void serve(size_t queued) {
  std::vector<cudaEvent_t> done(queued);
  for (cudaEvent_t& event : done) cudaEventCreate(&event, cudaEventDisableTiming);
  pollfd input{0, POLLIN};
  for (size_t step = 0;; ++step) {
    check(cudaEventSynchronize(done[step % queued]));
    replay(1);
    check(cudaEventRecord(done[step % queued], stream));
    if (!poll(&input, 1, 0)) continue;
    if (char letter; read(0, &letter, 1) != 1) return;
    std::printf("%ld\n", used_mb());
    std::fflush(stdout);
  }
}

int main(int, char** arguments) {
  const std::string what = arguments[1];
  int* values = zeros(kParts);
  build(values);
  if (what == "serve") return serve(std::stoi(arguments[2])), 0;
  if (what == "flood") return build_slow(), serve(10'000), 0;
  if (what == "regions") {
    for (int times : {2, 1}) replay(3), cudaProfilerStart(), replay(times), cudaProfilerStop(), replay(300);
    return print_sum(values, 1), 0;
  }
  long used = 0;
  for (int round = 0; round < 40; ++round) {
    replay(100);
    if (const long now = used_mb(); round == 10) used = now;
  }
  std::printf("result: %ld\n", used_mb() - used);
}

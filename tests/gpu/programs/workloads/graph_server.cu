// Replays a graph of 250 short kernels that also fills, copies and branches, as a model's does.
#include <cuda_profiler_api.h>
#include <poll.h>

#include <string>

#include "common.h"

cudaStream_t stream;
cudaGraphExec_t graph;

void build(int* values) {
  cudaStream_t branch;
  cudaEvent_t forked, joined;
  cudaStreamCreate(&stream), cudaStreamCreate(&branch), cudaEventCreate(&forked), cudaEventCreate(&joined);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaEventRecord(forked, stream), cudaStreamWaitEvent(branch, forked);
  bump<1><<<1, kThreads, 0, branch>>>(values + kElements);
  cudaEventRecord(joined, branch);
  for (int node = 1; node < 250; ++node) {
    launch<0>(values, stream);
    if (node % 50 == 10) cudaMemsetAsync(values + 2 * kElements, 0, 64, stream);
    if (node % 50 == 20) cudaMemcpyAsync(values + 2 * kElements, values, 64, cudaMemcpyDeviceToDevice, stream);
  }
  cudaStreamWaitEvent(stream, joined);
  cudaGraph_t captured;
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

// Answers each line of its input with the GPU's memory in use.
void serve() {
  for (pollfd input{0, POLLIN};; replay(1), check(cudaStreamSynchronize(stream))) {
    if (!poll(&input, 1, 0)) continue;
    if (char letter; read(0, &letter, 1) != 1) return;
    std::printf("%ld\n", used_mb());
    std::fflush(stdout);
  }
}

int main(int, char** arguments) {
  const std::string what = arguments[1];
  int* values = zeros(3);
  build(values);
  if (what == "serve") return serve(), 0;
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

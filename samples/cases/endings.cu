// Programs that end badly, or not at all.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "samples/cases/case.h"

constexpr unsigned kCount = 1 << 20;

CASE(no_final_wait) { Stir(NewWords(kCount), kCount, 1); }

CASE(killed) {
  unsigned* data = NewWords(kCount);
  Stir(data, kCount, 1);
  ReadBack(data, kCount * 4);
  CHECK(cudaDeviceSynchronize());
  raise(SIGKILL);
}

// The child runs the exit handlers too, with none of the parent's GPU state.
CASE(forked_worker) {
  unsigned* data = NewWords(kCount);
  Stir(data, kCount, 1);
  const pid_t child = fork();
  if (child == 0) std::exit(0);
  int status = 1;
  CHECK(waitpid(child, &status, 0) < 0 || status != 0);
  Stir(data, kCount, 2);
  ReadBack(data, kCount * 4);
}

__global__ void stray(unsigned* data, std::size_t index) {
  data[index] = 1;
  __syncthreads();
  data[0] = data[1] + data[index + 1];
}

CASE(illegal_address) {
  unsigned* data = NewWords(kCount);
  Stir(data, kCount, 1);
  stray<<<1, 1>>>(data, std::size_t{1} << 40);
  std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  std::exit(3);
}

CASE(unnoticed_fault) { stray<<<1, 1>>>(NewWords(2), std::size_t{1} << 40); }

// After a line of input, keeps two streams and the ring busy for a while.
CASE(busy) {
  unsigned* data[] = {NewWords(16 * kCount), NewWords(kCount)};
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams)
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const auto work = [&](unsigned rounds) {
    for (unsigned round = 0; round < rounds; ++round) {
      Stir(data[0], 16 * kCount, round, streams[0]);
      Stir(data[1], kCount, round, streams[1]);
    }
  };
  work(2);
  CHECK(cudaDeviceSynchronize());
  std::puts("working");
  std::fflush(stdout);
  std::getchar();
  work(100);
  std::puts("busy");
  std::fflush(stdout);
  ReadBack(data[1], kCount * 4);
}

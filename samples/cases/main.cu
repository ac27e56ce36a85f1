#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "samples/cases/case.h"

namespace {

std::map<std::string, void (*)()>& Cases() {
  static std::map<std::string, void (*)()> cases;
  return cases;
}

const char* folder = nullptr;

}  // namespace

__global__ void stir(unsigned* data, unsigned count, unsigned seed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] = data[i] * 3 + i + seed;
}

Case::Case(const char* name, void (*run)()) { Cases()[name] = run; }

void Report(const char* name, const void* bytes, std::size_t size) {
  unsigned sum = 0;
  for (std::size_t i = 0; i < size; ++i)
    sum = sum * 31 + static_cast<const unsigned char*>(bytes)[i];
  std::printf("%zu bytes, checksum %08x\n", size, sum);
  if (folder == nullptr) return;
  std::FILE* file = std::fopen((std::string(folder) + '/' + name).c_str(), "wb");
  CHECK(file == nullptr || std::fwrite(bytes, 1, size, file) != size || std::fclose(file) != 0);
}

void ReadBack(const void* device, std::size_t size) {
  std::vector<char> bytes(size);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(bytes.data(), device, size, cudaMemcpyDefault));
  char name[32];
  std::snprintf(name, sizeof name, "%p", device);
  Report(name, bytes.data(), size);
}

void Stir(unsigned* data, unsigned count, unsigned seed, cudaStream_t stream) {
  stir<<<(count + 255) / 256, 256, 0, stream>>>(data, count, seed);
  CHECK(cudaGetLastError());
}

unsigned* NewWords(unsigned count) {
  unsigned* words = nullptr;
  CHECK(cudaMalloc(&words, count * sizeof *words));
  CHECK(cudaMemset(words, 0, count * sizeof *words));
  CHECK(cudaDeviceSynchronize());
  return words;
}

int main(int argc, char** argv) {
  if (argc < 2 || !Cases().contains(argv[1])) {
    std::fprintf(stderr, "usage: %s NAME [FOLDER], where NAME is one of:\n", argv[0]);
    for (const auto& [name, run] : Cases()) std::fprintf(stderr, "  %s\n", name.c_str());
    return 2;
  }
  folder = argv[2];
  Cases()[argv[1]]();
}

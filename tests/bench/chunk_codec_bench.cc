// The chunk codec on one core, beside plain zstd on the same chunks.
#include <benchmark/benchmark.h>

#include "formats/chunk_codec.h"
#include "formats/compression.h"
#include "formats/fingerprint.h"
#include "tests/support/sample_data.h"

namespace warptape::testing {
namespace {

constexpr std::size_t kSize = std::size_t{32} << 20;

Bytes F32() { return Normal<float>(kSize / 4, 1); }
Bytes Bf16() { return NormalBf16(kSize / 2, 1); }
Bytes F64() { return Normal<double>(kSize / 8, 1); }

template <typename Function>
void Measure(benchmark::State& state, const Bytes& data, Function stored_size) {
  std::size_t stored = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    stored = 0;
    for (std::size_t at = 0; at < kSize; at += kChunkSize) {
      stored += stored_size(ByteView(data).subspan(at, kChunkSize));
    }
  }
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(kSize));
  state.counters["ratio"] = static_cast<double>(kSize) / static_cast<double>(stored);
}

void Encode(benchmark::State& state, Bytes (*make)()) {
  Bytes out;
  Measure(state, make(), [&](ByteView chunk) {
    out.clear();
    EncodeChunk(chunk, Content::kMemory, out);
    return out.size();
  });
}

void Zstd(benchmark::State& state, Bytes (*make)()) {
  Measure(state, make(), [](ByteView chunk) { return Compress(chunk, Effort::kThorough).size(); });
}

void Decode(benchmark::State& state, Bytes (*make)()) {
  const Bytes data = make();
  std::vector<Bytes> encoded(kSize / kChunkSize);
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    EncodeChunk(ByteView(data).subspan(i * kChunkSize, kChunkSize), Content::kMemory, encoded[i]);
  }
  Bytes out(kChunkSize);
  Measure(state, data, [&](ByteView chunk) {
    const Bytes& stored = encoded[(chunk.data() - data.data()) / kChunkSize];
    benchmark::DoNotOptimize(DecodeChunk(stored, out));
    return stored.size();
  });
}

BENCHMARK_CAPTURE(Encode, f32, F32);
BENCHMARK_CAPTURE(Encode, bf16, Bf16);
BENCHMARK_CAPTURE(Encode, f64, F64);
BENCHMARK_CAPTURE(Zstd, f32, F32);
BENCHMARK_CAPTURE(Zstd, bf16, Bf16);
BENCHMARK_CAPTURE(Decode, f32, F32);
BENCHMARK_CAPTURE(Decode, bf16, Bf16);

}  // namespace
}  // namespace warptape::testing

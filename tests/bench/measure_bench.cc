// The comparison's inner loop, on one chunk in which every number differs.
#include <benchmark/benchmark.h>

#include "formats/fingerprint.h"
#include "inspect/diff/measure.h"
#include "tests/support/sample_data.h"

namespace warptape::testing {
namespace {

void MeasureChunk(benchmark::State& state, Scalar scalar) {
  const Bytes a = Normal<float>(kChunkSize / sizeof(float), 1);
  const Bytes b = Normal<float>(kChunkSize / sizeof(float), 2);
  std::vector<std::uint8_t> beyond(kChunkSize / SizeOf(scalar));
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(Measure(scalar, false, {.relative = 1e-5}, a, b, beyond));
  }
}

BENCHMARK_CAPTURE(MeasureChunk, i32, Scalar::kI32);
BENCHMARK_CAPTURE(MeasureChunk, i64, Scalar::kI64);
BENCHMARK_CAPTURE(MeasureChunk, u8, Scalar::kU8);
BENCHMARK_CAPTURE(MeasureChunk, f32, Scalar::kF32);

}  // namespace
}  // namespace warptape::testing

// The benchmarks' inputs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "formats/file.h"

namespace warptape::testing {

struct LargeArray {
  // Of normal f32, which one launch writes. A whole number of chunks.
  std::uint64_t elements = 0;
  // This much of it, in one run, is a thousandth too large.
  double wrong_share = 0;
  // Each of these changes one chunk.
  std::uint32_t later_launches = 0;
  // Also takes the bytes, unless it is null.
  File* copy = nullptr;
};

void WriteLargeArray(const std::filesystem::path& path, const LargeArray& array);

// Launches of three kernels. The other run has other addresses, an extra launch in each thousand,
// and a wrong value near the end.
void WriteMillion(const std::filesystem::path& path, bool other,
                  std::uint32_t launches = 1'000'000);

// shape     `size` counts
// sparse    launches, which each change one number in a 256 MiB buffer
// dense     MiB of a buffer that each of four launches rewrites
// buffers   tiny buffers, all live at once, with a launch for each
// churn     tiny buffers that are allocated, filled and freed on two streams; a tenth stay
// empty     GiB of a buffer of zeros, with 20 launches for each that change one number
// names     kernels with names of 4 KB, each launched three times
// launches  those of WriteMillion
//
// In all but the last, the other run has other addresses, its numbers are a millionth too large
// after the first quarter, and it writes one NaN after nine tenths.
void WriteShape(const std::filesystem::path& path, std::string_view shape, std::uint32_t size,
                bool other);

}  // namespace warptape::testing

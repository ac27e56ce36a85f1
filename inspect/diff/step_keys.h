// Hashes by which steps of two runs are recognised as the same step.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "inspect/timeline.h"

namespace warptape {

struct StepKeys {
  // The name, the launch shape, the plain arguments, and the sizes of the buffers.
  std::uint64_t call = 0;
  // Also what the buffers are used for, which tells a trial on scratch memory from the real launch.
  std::uint64_t role = 0;
};

[[nodiscard]] std::vector<StepKeys> KeysOf(const Timeline& timeline);

constexpr std::uint64_t Mix(std::uint64_t hash, std::uint64_t value) {
  hash = (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15;
  return (hash ^ (hash >> 29)) + 1;
}

}  // namespace warptape

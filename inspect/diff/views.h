// Textures, surfaces and tensor maps among a launch's arguments. Their bytes are opaque and differ
// between runs, so they are compared by what they describe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inspect/diff/pairing.h"

namespace warptape {

struct ViewPair {
  // Within the parameter.
  std::size_t offset = 0;
  std::size_t size = 0;
  // "its memory", or the name of a setting. Nothing, where they describe the same.
  std::optional<std::string> difference;
};

// Those that both steps hold at one place in a parameter. The pairing must be at `steps`.
[[nodiscard]] std::vector<ViewPair> ViewsIn(const Pairing& pairing, Steps steps,
                                            const Parameter& parameter);

}  // namespace warptape

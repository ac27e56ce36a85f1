// Finds kernels, NVTX ranges and halts by a part of their names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "inspect/viewer/outline.h"

namespace warptape::viewer {

struct Match {
  // "kernel", "operation", "range" or "halt".
  std::string_view kind;
  std::string name;
  std::uint64_t count = 0;
  // Its first occurrence from the given operation on, or else its first of all.
  Moment next;
};

// Whether `text` is a part of `name`, in either case.
[[nodiscard]] bool Mentions(std::string_view name, std::string_view text);
// Gives at most `most` of each kind.
[[nodiscard]] std::vector<Match> Search(const Outline& outline, std::string_view text,
                                        OperationId from, std::size_t most);

}  // namespace warptape::viewer

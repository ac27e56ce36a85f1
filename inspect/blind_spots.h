#pragma once

#include <string>
#include <vector>

#include "inspect/timeline.h"

namespace warptape {

// What a tape lacks that keeps it from proving a run the same as another, or clean.
[[nodiscard]] std::vector<std::string> BlindSpots(const Timeline& run);

}  // namespace warptape

// Every step that changed one element, from its buffer's allocation to its freeing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inspect/array.h"

namespace warptape {

struct Revision {
  StopId stop{};
  std::string what;
  bool is_launch = false;
  Bytes value;
  // The launch's nearest pointer below the element, as "arg0 + 4096 bytes". Empty where it has none
  // into this buffer, which points to a stray write or to a pointer kept in memory.
  std::string through;
  // Other work, running meanwhile or unrecorded just before, may have made the change.
  bool uncertain = false;
};

struct History {
  // What the fresh memory held, or a global's initial value.
  Bytes initial;
  std::vector<Revision> revisions;
};

// Of the array's first element. Throws kUsage where the tape lacks its bytes.
[[nodiscard]] History HistoryOf(const Tape& tape, const Array& element);

}  // namespace warptape

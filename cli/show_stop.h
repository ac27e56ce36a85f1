// One stop as a whole: its operation, its arguments and the live buffers.
#pragma once

#include <optional>
#include <string>

#include "formats/tape.h"

namespace warptape::cli {

void ShowStop(const Tape& tape, const StopView& stop, const std::optional<std::string>& thread,
              bool json);

}  // namespace warptape::cli

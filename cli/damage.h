// A command answers from what is left of a damaged tape. It says so, and then never exits with 0.
#pragma once

#include <atomic>

#include "cli/print.h"

namespace warptape::cli {

inline std::atomic<bool> met_damage = false;

// For Salvage::tell.
inline void NoteDamage(std::string_view text) {
  met_damage = true;
  Note(text);
}

}  // namespace warptape::cli

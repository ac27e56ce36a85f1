// What a cubin says of the tool that made it. Only ptxas leaves a note, so options that end in
// nvcc's front end, such as --use_fast_math, are not in it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/bytes.h"

namespace warptape {

struct CompilerNote {
  // "V13.1.115"
  std::string version;
  // Each with its value, as "-fmad false". File names are left out.
  std::vector<std::string> options;
};

// Nothing for PTX, or a cubin without a note that we understand.
[[nodiscard]] std::optional<CompilerNote> CompilerNoteOf(ByteView image);

}  // namespace warptape

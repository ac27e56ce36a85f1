// Arrays into tapes. A failure leaves no partial file.
#pragma once

#include <filesystem>

#include "inspect/array.h"

namespace warptape {

// The name of an imported tape's only buffer.
inline constexpr std::string_view kImportedBuffer = "array";

// Writes a tape with one stop and one buffer.
void ImportArray(const Array& array, const std::filesystem::path& path, Overwrite overwrite);

}  // namespace warptape

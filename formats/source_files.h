// Finds the source files that debug information names.
#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "formats/line_table.h"

namespace warptape {

// How the gap for a source file begins. A later definition of the file closes that gap.
[[nodiscard]] inline std::string MissingSource(std::string_view path) {
  return fmt::format("the source file {} is missing: ", path);
}

// Gives a file's text, or throws why it cannot.
using SourceReader = std::function<Bytes(const SourceFile&)>;

// From the path as it stands. For a program that the user is running.
[[nodiscard]] Bytes ReadSource(const SourceFile& file);
// The same, but only a file whose size and time are those that the compiler saw. A core dump may
// come from anyone, and must not draw this machine's other files into a tape.
[[nodiscard]] Bytes ReadUnchangedSource(const SourceFile& file);
// From the longest tail of the path that exists in one of the folders, and never from outside them.
[[nodiscard]] Bytes ReadSourceUnder(std::span<const std::filesystem::path> folders,
                                    std::string_view path);

}  // namespace warptape

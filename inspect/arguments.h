// An operation in words, and a launch's arguments with their types.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/tape.h"
#include "inspect/signature.h"

namespace warptape {

class DebugTypes;

// A word of an argument that points into a live buffer.
struct ArgumentPointer {
  // Within the argument.
  std::size_t position = 0;
  BufferId buffer{};
  std::uint64_t offset = 0;
};

struct Argument {
  Parameter parameter;
  Bytes bytes;
  std::vector<ArgumentPointer> pointers;

  // Whether the whole argument is one pointer into a buffer.
  [[nodiscard]] bool is_buffer() const { return bytes.size() == 8 && !pointers.empty(); }
};

// Empty for an operation that is no launch. Without `known`, it reads the kernel's module anew.
[[nodiscard]] std::vector<Argument> ArgumentsAt(const Tape& tape, const StopView& stop,
                                                DebugTypes* known = nullptr);

// Numbers where the type is known, and otherwise hexadecimal.
[[nodiscard]] std::string FormatArgument(const Parameter& parameter, ByteView bytes);
// "buffer 3", "buffer 3 + 4096", "weights + 64"
[[nodiscard]] std::string FormatPlace(schema::Buffer::Reader buffer, std::uint64_t offset);

// "launch", "copy", "memset" or "opaque".
[[nodiscard]] std::string_view KindOf(schema::Operation::Reader operation);
// A kernel's name, or "copy of 4,096 bytes from host to device".
[[nodiscard]] std::string Describe(const Definitions& definitions,
                                   schema::Operation::Reader operation);

}  // namespace warptape

// The types that a build with -G records: of `extern "C"` kernels' parameters, of structs and their
// pointers, and of globals. A signature gives none of these.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "formats/dwarf.h"
#include "formats/tape.h"
#include "inspect/signature.h"

namespace warptape {

// Reads each module once. Safe to use from many threads.
class DebugTypes {
 public:
  explicit DebugTypes(const Tape& tape) : tape_(tape) {}

  // The kernel's signature, with what its module's debug information adds.
  [[nodiscard]] Signature SignatureOf(schema::Kernel::Reader kernel);
  // What the tape or the debug information says that a buffer holds. Sets `shape` if they say that.
  [[nodiscard]] std::optional<ElementType> TypeOf(schema::Buffer::Reader buffer, Shape& shape);

 private:
  struct Module {
    std::map<std::uint64_t, DwarfEntry> entries;
    std::map<std::string, const DwarfEntry*, std::less<>> symbols;
  };

  // Empty where the module has no debug information that can be read.
  const Module& Load(std::uint32_t id);

  const Tape& tape_;
  std::mutex mutex_;
  std::map<std::uint32_t, Module> modules_;
};

}  // namespace warptape

// Where in the program something happened, in the user's own names: NVTX ranges and host functions.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/tape.h"

namespace warptape {

class Timeline;

struct HostFrame {
  // Empty where its file has no symbol for it.
  std::string function;
  // The executable or library, and the address within it.
  std::string file;
  std::uint64_t address = 0;
};

struct CallSite {
  // Outermost first.
  std::vector<std::string> ranges;
  // Innermost first. Only launches and allocations have one.
  std::vector<HostFrame> stack;

  // "step 3 > attention"
  [[nodiscard]] std::string Ranges() const;
  // "relax < solve < main": the nearest named functions that are not CUDA's or the C library's.
  [[nodiscard]] std::string Callers() const;
};

// Follows a tape's marks, in order.
class OpenRanges {
 public:
  void Take(schema::Mark::Reader mark);
  [[nodiscard]] std::vector<std::string> Around(schema::Operation::Reader operation) const;

 private:
  struct Range {
    std::uint32_t thread = 0;
    std::string name;
  };
  // Ranges are numbered in the order of their beginning.
  std::map<std::uint64_t, Range> open_;
};

// Empty for an id that the tape does not define.
[[nodiscard]] std::vector<HostFrame> HostStackOf(const Tape& tape, std::uint32_t id);

[[nodiscard]] CallSite SiteOf(const Timeline& run, OperationId operation);
// The same, by a walk from the start of the tape.
[[nodiscard]] CallSite SiteOf(const Tape& tape, OperationId operation);

}  // namespace warptape

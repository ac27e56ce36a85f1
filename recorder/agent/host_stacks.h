// Where in the program a call came from. The collector turns the addresses into names.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "formats/fingerprint.h"
#include "recorder/agent/stack_memo.h"

namespace warptape::agent {

class Link;

class HostStacks {
 public:
  explicit HostStacks(Link& link) : link_(link) {}

  // The id of the calling thread's stack, which is reported the first time it is seen.
  [[nodiscard]] std::uint32_t Here();

 private:
  std::uint32_t IdOf(std::span<const std::uintptr_t> stack);

  Link& link_;
  StackMemo memo_;
  std::unordered_map<Fingerprint, std::uint32_t> ids_;
};

}  // namespace warptape::agent

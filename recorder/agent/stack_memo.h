// Recognises a call stack that it has met before, without unwinding it.
//
// Unwinding costs more than a launch does. But given the stack pointer, a return address says how
// large its frame is, and so where the next one lies. So a known stack is a few loads away.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>

namespace warptape::agent {

class StackMemo {
 public:
  // Is given the return addresses of a stack, from the innermost.
  using Namer = std::function<std::uint32_t(std::span<const std::uintptr_t>)>;

  // What `name` says of the calling thread's stack. It may be asked again about the same one.
  [[nodiscard]] [[gnu::noinline]] std::uint32_t Here(const Namer& name);

 private:
  struct Node {
    const std::uintptr_t* slot = nullptr;  // Holds the next return address; null at the end.
    std::uint32_t name = 0;
    std::map<std::uintptr_t, Node> callers;
  };

  Node root_;  // Its callers are the stack pointers.
  std::size_t stacks_ = 0;
};

}  // namespace warptape::agent

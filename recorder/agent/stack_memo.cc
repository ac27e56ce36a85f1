#include "recorder/agent/stack_memo.h"

#include <unwind.h>

#include <vector>

namespace warptape::agent {
namespace {

// About eight of these are the agent's own.
constexpr std::size_t kDepth = 24;
// Recursion can bring one stack at ever new depths.
constexpr std::size_t kMostStacks = 8192;

struct Unwound {
  std::uintptr_t above = 0;  // Frames below this address are the unwinder's.
  std::vector<std::uintptr_t> addresses;
  std::vector<const std::uintptr_t*> slots;
};

_Unwind_Reason_Code TakeFrame(_Unwind_Context* frame, void* data) {
  Unwound& stack = *static_cast<Unwound*>(data);
  const std::uintptr_t address = _Unwind_GetIP(frame);
  const std::uintptr_t pointer = _Unwind_GetCFA(frame);
  if (address == 0) return _URC_END_OF_STACK;
  if (pointer > stack.above || !stack.addresses.empty()) {
    stack.addresses.push_back(address);
    stack.slots.push_back(reinterpret_cast<const std::uintptr_t*>(pointer) - 1);
  }
  return stack.addresses.size() < kDepth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

// It reads other functions' frames.
[[gnu::no_sanitize_address]] std::uint32_t StackMemo::Here(const Namer& name) {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  Node* node = &root_;
  for (std::uintptr_t key = here;; key = *node->slot) {
    const auto caller = node->callers.find(key);
    if (caller == node->callers.end()) break;
    node = &caller->second;
    if (node->slot == nullptr) return node->name;
  }

  Unwound stack{.above = here};
  _Unwind_Backtrace(TakeFrame, &stack);
  const std::uint32_t named = name(stack.addresses);
  for (std::size_t i = 0; i < stack.slots.size(); ++i) {
    // Only x86 keeps a return address there, and not in a signal's frame.
    if (*stack.slots[i] != stack.addresses[i]) return named;
  }
  if (++stacks_ % kMostStacks == 0) root_.callers.clear();
  node = &root_.callers[here];
  for (std::size_t i = 0; i < stack.slots.size(); ++i) {
    // A frame whose size varies has moved its callers.
    if (node->slot != stack.slots[i]) *node = {.slot = stack.slots[i]};
    node = &node->callers[stack.addresses[i]];
  }
  *node = {.name = named};
  return named;
}

}  // namespace warptape::agent

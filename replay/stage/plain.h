// A recorded launch's parts as plain values.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace warptape::replay {

// cuda-gdb does not survive an exec. With this variable set, a replay that needs a fresh start
// exits with that status instead, and is run again from outside.
inline constexpr const char* kRestartVariable = "WARPTAPE_REPLAY_RESTARTED";
inline constexpr int kExitToRestart = 75;
inline constexpr unsigned kMostStarts = 8;

struct Span {
  std::uint64_t address = 0;
  std::uint64_t size = 0;

  [[nodiscard]] std::uint64_t end() const { return address + size; }
  [[nodiscard]] bool Holds(std::uint64_t place) const { return place - address < size; }
  friend auto operator<=>(const Span&, const Span&) = default;
};

// The fields of the driver's descriptors, under its names for them. A float is given by its bits.
using Settings = std::map<std::string, std::vector<std::int64_t>>;

// A texture or surface object.
struct ViewObject {
  std::uint64_t handle = 0;
  bool is_surface = false;
  // Its memory: an address with its row pitch, or where that is zero, an array's number.
  std::uint64_t address = 0;
  std::uint64_t pitch = 0;
  std::uint32_t array = 0;
  Settings settings;

  friend bool operator==(const ViewObject&, const ViewObject&) = default;
};

struct KernelCall {
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  std::array<unsigned, 3> cluster{};  // Zeros for none.
  unsigned shared_memory = 0;
  bool cooperative = false;
  std::vector<std::uint8_t> arguments;
  std::vector<Span> parameters;  // Within `arguments`.
  // Each CUlaunchAttributeID with the start of its value.
  std::vector<std::pair<unsigned, std::vector<std::uint8_t>>> attributes;
};

struct Gpu {
  unsigned architecture = 0;  // 90 for sm_90.
  std::vector<std::uint8_t> uuid;
  // Each CUlimit that the program set, in order.
  std::vector<std::pair<unsigned, std::uint64_t>> limits;
};

}  // namespace warptape::replay

// Each kind of number has its own type, so that one cannot stand in for another.
#pragma once

#include <cstdint>
#include <type_traits>

namespace warptape {

enum class StopId : std::uint64_t {};
enum class OperationId : std::uint64_t {};
enum class BufferId : std::uint32_t {};
enum class DeviceAddress : std::uint64_t {};

template <typename Id>
  requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> Number(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace warptape

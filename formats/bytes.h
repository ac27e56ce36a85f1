// Plain values in and out of byte strings. Every format that we read is little-endian.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "formats/error.h"

namespace warptape {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

inline ByteView Slice(ByteView bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Error(ErrorKind::kDamaged, "a field lies past the end of its data");
  }
  return bytes.subspan(offset, size);
}

template <typename T>
  requires std::is_trivially_copyable_v<T>
T Load(ByteView bytes, std::uint64_t offset = 0) {
  T value;
  std::memcpy(&value, Slice(bytes, offset, sizeof(T)).data(), sizeof(T));
  return value;
}

template <typename T>
  requires std::is_trivially_copyable_v<T>
ByteView BytesOf(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

inline void Append(Bytes& to, ByteView bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

inline ByteView AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view AsText(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace warptape

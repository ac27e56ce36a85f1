// Bytes to read: a buffer at one moment, a stored file, or part of a file on disk.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "formats/tape.h"

namespace warptape {

// Safe to use from many threads. The tape must outlive it.
class Contents {
 public:
  using ChunkNames = std::function<Fingerprint(std::uint64_t chunk)>;

  Contents() = default;
  // `names` is empty where the contents were not recorded.
  Contents(const Tape& tape, std::uint64_t size, ChunkNames names)
      : size_(size), tape_(&tape), names_(std::move(names)) {}
  // It copies `chunks`, which take 16 MB for 60 GiB, unless it can hold on to their `owner`.
  Contents(const Tape& tape, std::uint64_t size, std::span<const Fingerprint> chunks,
           std::shared_ptr<const void> owner = nullptr);
  Contents(std::shared_ptr<const File> file, std::uint64_t offset, std::uint64_t size)
      : size_(size), file_(std::move(file)), file_offset_(offset) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::optional<Fingerprint> fingerprint(std::uint64_t chunk) const {
    return names_ ? std::optional(names_(chunk)) : std::nullopt;
  }

  // Fills `out`, or returns why those bytes are missing.
  [[nodiscard]] std::optional<Gap> Read(std::uint64_t offset, std::span<std::byte> out) const;
  // Throws kUsage with that reason instead.
  void MustRead(std::uint64_t offset, std::span<std::byte> out) const;

 private:
  std::uint64_t size_ = 0;
  const Tape* tape_ = nullptr;
  ChunkNames names_;
  std::shared_ptr<const File> file_;
  std::uint64_t file_offset_ = 0;
};

}  // namespace warptape

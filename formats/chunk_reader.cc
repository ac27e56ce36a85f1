#include "formats/chunk_reader.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "formats/archived_tape.h"
#include "formats/checksum.h"
#include "formats/chunk_codec.h"

namespace warptape {
namespace {

// A part of the table that holds every entry for `low`. Hashes spread evenly, so guessing from
// their values misses the cache far less often than halving does.
std::span<const ChunkLocation> Around(std::span<const ChunkLocation> table, std::uint64_t low) {
  constexpr double kMargin = 16;
  const auto size = static_cast<double>(table.size());
  if (size < 4 * kMargin) return table;
  const auto place = [&](double at) {
    return static_cast<std::size_t>(std::clamp(at, 0.0, size - 1));
  };
  double at = 0;
  for (int guess = 0; guess < 3; ++guess) {
    at += (static_cast<double>(low) - static_cast<double>(table[place(at)].low)) * size * 0x1p-64;
  }
  const std::size_t first = place(at - kMargin);
  const std::size_t last = place(at + kMargin);
  return table[first].low < low && low < table[last].low ? table.subspan(first, last - first)
                                                         : table;
}

// It tells a reader from an earlier one that had its address.
std::atomic<std::uint64_t> readers_loaded = 0;

// A thread's last read. Tiny chunks lie side by side and are wanted in that order, and two system
// calls for each would cost more than all else.
class ReadAhead {
 public:
  static constexpr std::size_t kLargestChunk = 1024;

  [[nodiscard]] bool Reads(const File& file) const { return source_.first == &file; }

  // Empty unless the frame is intact.
  ByteView Payload(const File& file, std::uint64_t offset) {
    const std::pair source(&file, readers_loaded.load());
    if (source != source_) {
      file_size_ = 0;
    } else if (const ByteView payload = Find(offset); !payload.empty()) {
      return payload;
    }
    source_ = {};
    if (offset + kSize > file_size_) file_size_ = file.size();
    bytes_.resize(std::min(kSize, file_size_ - std::min(offset, file_size_)));
    file.Read(start_ = offset, bytes_);
    source_ = source;
    return Find(offset);
  }

 private:
  static constexpr std::uint64_t kSize = 4096;

  [[nodiscard]] ByteView Find(std::uint64_t offset) const {
    if (offset - start_ >= bytes_.size()) return {};
    const ByteView frame = ByteView(bytes_).subspan(offset - start_);
    const std::optional<FrameHeader> header = ParseFrameHeader(frame);
    if (!header || header->kind != FrameKind::kChunk ||
        header->size > frame.size() - kFrameHeaderSize) {
      return {};
    }
    const ByteView payload = frame.subspan(kFrameHeaderSize, header->size);
    return Checksum(payload) == header->checksum ? payload : ByteView();
  }

  std::pair<const File*, std::uint64_t> source_;
  std::uint64_t file_size_ = 0;
  std::uint64_t start_ = 0;
  Bytes bytes_;
};

ByteView PayloadAt(const File& file, std::uint64_t offset, std::size_t chunk_size) {
  // One for each side of a diff.
  thread_local std::array<ReadAhead, 2> ahead;
  thread_local Bytes payload;
  if (chunk_size <= ReadAhead::kLargestChunk) {
    if (!ahead[0].Reads(file)) std::swap(ahead[0], ahead[1]);
    if (const ByteView found = ahead[0].Payload(file, offset); !found.empty()) return found;
  }
  ReadFrame(file, offset, FrameKind::kChunk, payload);
  return payload;
}

}  // namespace

bool ChunkReader::Read(const Fingerprint& fingerprint, std::span<std::byte> out) const {
  std::call_once(loaded_, [this] { LoadTables(); });
  for (const std::span<const ChunkLocation> table : tables_) {
    for (const ChunkLocation& location : std::ranges::equal_range(
             Around(table, fingerprint.low), fingerprint.low, {}, &ChunkLocation::low)) {
      const ByteView payload = PayloadAt(file_, location.offset, out.size());
      try {
        if (Load<Fingerprint>(payload) != fingerprint) continue;
        const ByteView encoded = payload.subspan(sizeof fingerprint);
        if (DecodeChunk(encoded, out).size() == out.size()) return true;
        throw Error(ErrorKind::kDamaged, "a chunk is shorter than its buffer says");
      } catch (const Error& error) {
        throw DamageAt(file_, location.offset, error.what());
      }
    }
  }
  return archived_ && archived_->Read(fingerprint, out);
}

void ChunkReader::LoadTables() const {
  if (IsArchived(index_)) archived_ = std::make_shared<const ArchivedChunks>(file_, index_);
  tables_ = ReadChunkTables(file_, index_);
  ++readers_loaded;
}

}  // namespace warptape

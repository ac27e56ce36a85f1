#include "formats/chunk_reader.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "formats/archived_tape.h"
#include "formats/checksum.h"
#include "formats/chunk_codec.h"

namespace warptape {
namespace {

// It tells a reader from an earlier one that had its address.
std::atomic<std::uint64_t> readers_loaded = 0;

// What follows the tiny chunk that a thread read last. Such chunks lie side by side and are wanted
// in that order. A search and two system calls for each would cost more than decoding it.
class ReadAhead {
 public:
  static constexpr std::size_t kLargestChunk = 1024;

  // A thread has one for each side of a diff.
  static ReadAhead& Of(const File& file) {
    thread_local std::array<ReadAhead, 2> both;
    const Source source(&file, readers_loaded);
    if (both[0].source_ != source) std::swap(both[0], both[1]);
    if (both[0].source_ != source) both[0] = {source, file.size()};
    return both[0];
  }

  ReadAhead() = default;

  // These give the payload of that chunk's frame, if it is intact and comes next, or lies there.
  ByteView Next(const Fingerprint& fingerprint) { return Take(fingerprint, next_); }
  ByteView At(const Fingerprint& fingerprint, std::uint64_t offset) {
    if (const ByteView payload = Take(fingerprint, offset); !payload.empty()) return payload;
    Bytes bytes = std::exchange(bytes_, {});
    bytes.resize(std::min(kSize, file_size_ - std::min(offset, file_size_)));
    source_.first->Read(offset, bytes);
    bytes_ = std::move(bytes);
    return Take(fingerprint, start_ = offset);
  }
  // Of the frame that they gave last.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  using Source = std::pair<const File*, std::uint64_t>;
  static constexpr std::uint64_t kSize = 4096;

  ReadAhead(Source source, std::uint64_t file_size)
      : source_(std::move(source)), file_size_(file_size) {}

  ByteView Take(const Fingerprint& fingerprint, std::uint64_t offset) {
    if (offset - start_ >= bytes_.size()) return {};
    const ByteView frame = ByteView(bytes_).subspan(offset - start_);
    const std::optional<FrameHeader> header = ParseFrameHeader(frame);
    if (!header || header->kind != FrameKind::kChunk || header->size < sizeof fingerprint ||
        header->size > frame.size() - kFrameHeaderSize) {
      return {};
    }
    const ByteView payload = frame.subspan(kFrameHeaderSize, header->size);
    if (Load<Fingerprint>(payload) != fingerprint || Checksum(payload) != header->checksum) {
      return {};
    }
    offset_ = offset;
    next_ = offset + kFrameHeaderSize + header->size;
    return payload;
  }

  Source source_;
  std::uint64_t file_size_ = 0;
  Bytes bytes_;
  std::uint64_t start_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t next_ = 0;
};

}  // namespace

bool ChunkReader::Read(const Fingerprint& fingerprint, std::span<std::byte> out) const {
  std::call_once(loaded_, [this] { LoadTables(); });
  // False for another chunk's frame.
  const auto decode = [&](ByteView payload, std::uint64_t offset) {
    try {
      if (Load<Fingerprint>(payload) != fingerprint) return false;
      if (DecodeChunk(payload.subspan(sizeof fingerprint), out).size() == out.size()) return true;
      throw Error(ErrorKind::kDamaged, "a chunk is shorter than its buffer says");
    } catch (const Error& error) {
      throw DamageAt(file_, offset, error.what());
    }
  };
  ReadAhead* ahead = out.size() <= ReadAhead::kLargestChunk ? &ReadAhead::Of(file_) : nullptr;
  ByteView payload = ahead != nullptr ? ahead->Next(fingerprint) : ByteView();
  if (!payload.empty()) return decode(payload, ahead->offset());
  thread_local Bytes alone;
  for (const std::span<const ChunkLocation> table : tables_) {
    for (const ChunkLocation& location :
         std::ranges::equal_range(table, fingerprint.low, {}, &ChunkLocation::low)) {
      payload = ahead != nullptr ? ahead->At(fingerprint, location.offset) : ByteView();
      if (payload.empty()) ReadFrame(file_, location.offset, FrameKind::kChunk, alone);
      if (decode(payload.empty() ? alone : payload, location.offset)) return true;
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

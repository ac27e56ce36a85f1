#include "inspect/contents.h"

#include <algorithm>

namespace warptape {

Contents::Contents(const Tape& tape, std::uint64_t size, std::span<const Fingerprint> chunks,
                   std::shared_ptr<const void> owner)
    : size_(size), tape_(&tape) {
  if (chunks.size() != ChunkCount(size)) return;
  if (!owner) {
    const auto copy = std::make_shared<std::vector<Fingerprint>>(chunks.begin(), chunks.end());
    chunks = *copy;
    owner = copy;
  }
  names_ = [chunks, owner = std::move(owner)](std::uint64_t chunk) {
    if (chunk >= chunks.size()) throw Error(ErrorKind::kUsage, "the buffer has no chunk {}", chunk);
    return chunks[chunk];
  };
}

std::optional<Gap> Contents::Read(std::uint64_t offset, std::span<std::byte> out) const {
  if (offset > size_ || out.size() > size_ - offset) {
    throw Error(ErrorKind::kUsage, "cannot read past the end of a buffer of {} bytes", size_);
  }
  if (file_) {
    file_->Read(file_offset_ + offset, out);
    return {};
  }
  while (!out.empty()) {
    if (!names_) {
      return Gap{.reason = fmt::format("{} does not hold this buffer's contents", tape_->name())};
    }
    const Fingerprint name = names_(offset / kChunkSize);
    const std::size_t length = ChunkLength(size_, offset / kChunkSize);
    const std::span<std::byte> part = out.first(std::min(out.size(), length - offset % kChunkSize));
    if (name == ZeroChunkFingerprint() &&
        tape_->definitions().run.getLevel() == schema::Level::FULL) {
      std::ranges::fill(part, std::byte{});
    } else if (auto gap = tape_->ReadRange({&name, 1}, length, offset % kChunkSize, part)) {
      return gap;
    }
    offset += part.size();
    out = out.subspan(part.size());
  }
  return {};
}

void Contents::MustRead(std::uint64_t offset, std::span<std::byte> out) const {
  if (const std::optional<Gap> gap = Read(offset, out)) {
    throw Error(ErrorKind::kUsage, "{}", gap->reason);
  }
}

}  // namespace warptape

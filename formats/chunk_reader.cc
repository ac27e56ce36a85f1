#include "formats/chunk_reader.h"

#include <algorithm>

#include "formats/archived_tape.h"
#include "formats/chunk_codec.h"

namespace warptape {

bool ChunkReader::Read(const Fingerprint& fingerprint, std::span<std::byte> out) const {
  std::call_once(loaded_, [this] { LoadTables(); });
  thread_local Bytes payload;
  for (const std::span<const ChunkLocation> table : tables_) {
    for (const ChunkLocation& location :
         std::ranges::equal_range(table, fingerprint.low, {}, &ChunkLocation::low)) {
      ReadFrame(file_, location.offset, FrameKind::kChunk, payload);
      try {
        if (Load<Fingerprint>(payload) != fingerprint) continue;
        const ByteView encoded = ByteView(payload).subspan(sizeof fingerprint);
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
}

}  // namespace warptape

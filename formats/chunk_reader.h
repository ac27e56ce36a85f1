// Finds and decodes the chunks of one tape. Safe to use from many threads.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "formats/file.h"
#include "formats/fingerprint.h"
#include "formats/tape_index.h"

namespace warptape {

class ArchivedChunks;

class ChunkReader {
 public:
  // Both must outlive this.
  ChunkReader(const File& file, const TapeIndex& index) : file_(file), index_(index) {}

  // `out` must have the chunk's exact length. False where the tape lacks the chunk.
  [[nodiscard]] bool Read(const Fingerprint& fingerprint, std::span<std::byte> out) const;

 private:
  // The tables are loaded at the first read, since most commands need no chunk.
  void LoadTables() const;

  const File& file_;
  const TapeIndex& index_;
  mutable std::once_flag loaded_;
  mutable std::vector<std::vector<ChunkLocation>> tables_;
  // Only for a tape in an archive.
  mutable std::shared_ptr<const ArchivedChunks> archived_;
};

}  // namespace warptape

// Holds chunks that may never reach the tape, each in a fixed slot of a file with no name.
//
// They stay uncompressed: most are dropped unread, and equal slots can be reused in any order, so
// the file is only as large as what was ever needed at once. Safe to use from many threads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "formats/tape_writer.h"
#include "recorder/collector/worker_pool.h"
#include "recorder/descriptor.h"

namespace warptape::collector {

using ChunkVisitor = std::function<void(const Fingerprint&)>;

class ScratchFile {
 public:
  // It stops growing where its disk has less than `spare` bytes free.
  ScratchFile(std::filesystem::path folder, std::uint64_t spare);

  // True where the chunk is new and has got a slot. The caller must then store it.
  [[nodiscard]] bool Claim(const NamedChunk& chunk);
  void Store(std::span<const NamedChunk> chunks);
  // False where it is not here.
  [[nodiscard]] bool Read(const Fingerprint& fingerprint, Bytes& out) const;

  // Returns the chunk's length, or 0 where it is absent or marked already.
  std::size_t Mark(const Fingerprint& fingerprint);
  // Frees every chunk that was not marked since the last call.
  void FreeUnmarked();
  // Gives the disk back as it goes, so that the chunks never take their room twice.
  void MoveTo(TapeWriter& writer, WorkerPool& workers);

  [[nodiscard]] std::size_t chunks() const;
  [[nodiscard]] std::uint64_t size() const;
  // Whether a chunk was turned away for lack of disk.
  [[nodiscard]] bool overflowed() const;

 private:
  struct Slot {
    std::uint32_t number = 0;
    std::uint32_t length = 0;
    bool marked = false;

    [[nodiscard]] off_t offset() const { return static_cast<off_t>(number * kChunkSize); }
  };

  [[nodiscard]] std::optional<Slot> Find(const Fingerprint& fingerprint) const;
  bool Grow();
  void MoveOne(const Fingerprint& fingerprint, TapeWriter& writer) const;

  const std::filesystem::path folder_;
  const std::uint64_t spare_;
  const Descriptor file_;
  mutable std::mutex mutex_;
  std::unordered_map<Fingerprint, Slot> slots_;
  std::vector<std::uint32_t> free_;
  std::uint32_t slot_count_ = 0;
  bool overflowed_ = false;
};

}  // namespace warptape::collector

// Sends one tape's new chunks to the workers, and knows how far they have got. All its rings share
// it, since a stop may name a chunk that another ring brought.
#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <vector>

#include "formats/tape_writer.h"
#include "recorder/collector/scratch_file.h"
#include "recorder/collector/worker_pool.h"

namespace warptape::collector {

class ChunkQueue {
 public:
  ChunkQueue(TapeWriter& writer, WorkerPool& workers) : writer_(writer), workers_(workers) {}
  ChunkQueue(const ChunkQueue&) = delete;
  ChunkQueue& operator=(const ChunkQueue&) = delete;
  ~ChunkQueue() { Abandon(); }

  // Its bytes must last until it is written. Returns whether it is time for a Mark.
  bool Add(const NamedChunk& chunk);
  // Ends the batch, and returns a mark for all that has been added.
  std::uint64_t Mark();
  // Throws what a worker threw.
  [[nodiscard]] bool IsWritten(std::uint64_t mark);
  // Waits until no worker is reading anything that was added.
  void Abandon();
  // Chunks that are added from now on go there instead.
  void DivertTo(ScratchFile& scratch);

  // The size of the new chunks so far, uncompressed: of those for the tape, and of the others.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t diverted_bytes() const { return diverted_bytes_; }

 private:
  TapeWriter& writer_;
  WorkerPool& workers_;
  std::vector<NamedChunk> batch_;
  std::deque<std::future<void>> running_;
  std::uint64_t written_ = 0;
  ScratchFile* scratch_ = nullptr;
  std::uint64_t bytes_ = 0;
  std::uint64_t diverted_bytes_ = 0;
};

}  // namespace warptape::collector

// Appends to a tape. Nothing written is ever changed, and everything is written before whatever
// refers to it: chunks first, then definitions, then the timeline.
//
// The chunk functions may be called from any thread; the rest from one thread at a time.
#pragma once

#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <unordered_set>
#include <vector>

#include "formats/chunk_codec.h"
#include "formats/device_state.h"
#include "formats/file.h"
#include "formats/tape_index.h"

namespace warptape {

struct NamedChunk {
  Fingerprint fingerprint;
  ByteView bytes;
};

struct WriterLimits {
  // A timeline or timings frame ends once it holds this many bytes of records.
  std::size_t batch_size = std::size_t{256} << 10;
  // The least timeline between two key frames.
  std::size_t key_frame_spacing = std::size_t{1} << 20;
  // The writer remembers between one and two times this many chunks, which bounds its memory.
  std::size_t chunks_remembered = std::size_t{4} << 20;
  std::size_t chunks_per_table = std::size_t{1} << 20;
};

class TapeWriter {
 public:
  explicit TapeWriter(File file, WriterLimits limits = {});

  // True for the first caller to ask about a chunk, who must then store it before any stop
  // refers to it.
  [[nodiscard]] bool Claim(const Fingerprint& fingerprint);
  // Compresses claimed chunks on the calling thread, and writes them.
  void Store(std::span<const NamedChunk> chunks, Content content = Content::kMemory);
  // Cuts `bytes` into chunks, stores the new ones, and returns all their fingerprints.
  std::vector<Fingerprint> StoreAll(ByteView bytes, Content content = Content::kMemory);
  void StoreBlob(ByteView bytes, schema::Blob::Builder blob, Content content = Content::kFile);

  void Define(schema::Definition::Reader definition);
  void AddGap(schema::Gap::Subject subject, const std::string& reason, OperationId from = {});
  void Add(schema::Event::Reader event);
  void Add(schema::Timing::Reader timing);

  // Hands all that was added to the operating system, so that it survives this process.
  void Flush();
  // Writes the index. A tape that never gets here opens as cut short.
  void Finish();

  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] const DeviceState& state() const { return state_; }
  [[nodiscard]] std::size_t gaps() const { return gaps_; }
  [[nodiscard]] std::uint64_t size() const;
  // Whether a write has failed, after which nothing more can be written.
  [[nodiscard]] bool failed() const;

 private:
  void WriteRecords(Bytes& records, FrameKind kind, Counts counts = {});
  // These two need `file_mutex_`.
  void Write(ByteView bytes);
  void WriteChunkTable();

  const WriterLimits limits_;

  mutable std::mutex file_mutex_;
  File file_;
  std::uint64_t size_ = 0;
  std::exception_ptr failure_;
  std::vector<Section> sections_;
  std::vector<ChunkLocation> table_;

  std::mutex claims_mutex_;
  std::unordered_set<Fingerprint> claimed_;
  std::unordered_set<Fingerprint> claimed_earlier_;

  Bytes definitions_;
  Bytes timeline_;
  Bytes timings_;
  std::uint64_t defined_ = 0;  // Bytes of definitions, written or not.
  std::size_t gaps_ = 0;
  Counts counts_;
  Counts batch_counts_;
  DeviceState state_;
  std::uint64_t since_key_frame_ = 0;
};

}  // namespace warptape

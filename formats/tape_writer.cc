#include "formats/tape_writer.h"

#include <algorithm>
#include <utility>

#include "formats/chunk_frame.h"
#include "formats/input_limits.h"

namespace warptape {

TapeWriter::TapeWriter(File file, WriterLimits limits) : limits_(limits), file_(std::move(file)) {
  Write(FileHeader());
}

bool TapeWriter::Claim(const Fingerprint& fingerprint) {
  const std::scoped_lock lock(claims_mutex_);
  if (claimed_.size() >= limits_.chunks_remembered) claimed_earlier_ = std::exchange(claimed_, {});
  return claimed_.insert(fingerprint).second && !claimed_earlier_.contains(fingerprint);
}

void TapeWriter::Store(std::span<const NamedChunk> chunks, Content content) {
  thread_local Bytes frames;
  frames.clear();
  std::vector<ChunkLocation> locations;
  for (const NamedChunk& chunk : chunks) {
    locations.push_back({.low = chunk.fingerprint.low, .offset = frames.size()});
    AppendChunkFrame(chunk.fingerprint, chunk.bytes, content, frames);
  }
  const std::scoped_lock lock(file_mutex_);
  for (const auto [low, offset] : locations) {
    table_.push_back({.low = low, .offset = size_ + offset});
  }
  Write(frames);
  if (table_.size() >= limits_.chunks_per_table) WriteChunkTable();
}

std::vector<Fingerprint> TapeWriter::StoreAll(ByteView bytes, Content content) {
  std::vector<Fingerprint> prints;
  for (std::uint64_t i = 0; i < ChunkCount(bytes.size()); ++i) {
    const ByteView part = bytes.subspan(i * kChunkSize, ChunkLength(bytes.size(), i));
    const NamedChunk chunk{.fingerprint = FingerprintOf(part), .bytes = part};
    if (Claim(chunk.fingerprint)) Store({&chunk, 1}, content);
    prints.push_back(chunk.fingerprint);
  }
  return prints;
}

void TapeWriter::StoreBlob(ByteView bytes, schema::Blob::Builder blob, Content content) {
  limit::kStoredFile.Check(bytes.size());
  blob.setSize(bytes.size());
  blob.setChunks(AsData(StoreAll(bytes, content)));
}

void TapeWriter::Define(schema::Definition::Reader definition) {
  const std::uint64_t size = (definition.totalSize().wordCount + 2) * sizeof(capnp::word);
  limit::kDefinitions.Check(defined_ + size, file_.name());
  defined_ += size;
  if (definition.isGap()) ++gaps_;
  AppendRecord(definitions_, definition);
  if (definitions_.size() >= limits_.batch_size) {
    WriteRecords(definitions_, FrameKind::kDefinitions);
  }
}

void TapeWriter::AddGap(schema::Gap::Subject subject, const std::string& reason, OperationId from) {
  Draft<schema::Definition> definition;
  schema::Gap::Builder gap = definition->initGap();
  gap.setSubject(subject);
  gap.setFromOperation(Number(from));
  gap.setReason(reason.c_str());
  Define(*definition);
}

void TapeWriter::Add(schema::Event::Reader event) {
  state_.Apply(event);
  counts_.Add(event);
  batch_counts_.Add(event);
  AppendRecord(timeline_, event);
  if (timeline_.size() >= limits_.batch_size) Flush();
}

void TapeWriter::Add(schema::Timing::Reader timing) {
  AppendRecord(timings_, timing);
  if (timings_.size() >= limits_.batch_size) Flush();
}

void TapeWriter::Flush() {
  WriteRecords(definitions_, FrameKind::kDefinitions);
  since_key_frame_ += timeline_.size();
  WriteRecords(timeline_, FrameKind::kTimeline, std::exchange(batch_counts_, {}));
  WriteRecords(timings_, FrameKind::kTimings);
  // Key frames stay a fixed share of the timeline, and a seek a fixed multiple of the state.
  // A state that might not fit a frame does without them.
  if (since_key_frame_ >= std::max<std::uint64_t>(limits_.key_frame_spacing, 4 * state_.weight()) &&
      state_.weight() <= limit::kFrameRecords.most / 2) {
    Bytes key_frame = state_.KeyFrame();
    WriteRecords(key_frame, FrameKind::kKeyFrame);
    since_key_frame_ = 0;
  }
}

void TapeWriter::Finish() {
  Flush();
  const std::scoped_lock lock(file_mutex_);
  WriteChunkTable();
  Bytes frames;
  AppendIndex(sections_, size_, frames);
  Write(frames);
  file_.Close();
}

std::uint64_t TapeWriter::size() const {
  const std::scoped_lock lock(file_mutex_);
  return size_;
}

bool TapeWriter::failed() const {
  const std::scoped_lock lock(file_mutex_);
  return failure_ != nullptr;
}

void TapeWriter::WriteRecords(Bytes& records, FrameKind kind, Counts counts) {
  // An empty key frame says that nothing is live.
  if (records.empty() && kind != FrameKind::kKeyFrame) return;
  Bytes frame;
  AppendRecordsFrame(records, kind, frame);
  records.clear();
  const std::scoped_lock lock(file_mutex_);
  sections_.push_back({.kind = kind, .offset = size_, .counts = counts});
  Write(frame);
}

void TapeWriter::Write(ByteView bytes) {
  // Anything written after half a frame would turn a cut tape into a damaged one.
  if (failure_) std::rethrow_exception(failure_);
  try {
    file_.Append(bytes);
  } catch (const Error&) {
    failure_ = std::current_exception();
    throw;
  }
  size_ += bytes.size();
}

void TapeWriter::WriteChunkTable() {
  if (table_.empty()) return;
  Bytes frame;
  AppendChunkTable(table_, frame);
  table_.clear();
  sections_.push_back({.kind = FrameKind::kChunkTable, .offset = size_, .counts = {}});
  Write(frame);
}

}  // namespace warptape

#include "formats/chunk_store.h"

#include <algorithm>

#include "formats/checksum.h"
#include "formats/chunk_codec.h"

namespace warptape {
namespace {

namespace fs = std::filesystem;

// An archive has more packs than a process may have open files.
constexpr std::size_t kMostOpenFiles = 32;

}  // namespace

std::vector<ChunkLocation> ChunksIn(const File& file, const TapeIndex& index) {
  std::vector<ChunkLocation> chunks;
  for (const std::vector<ChunkLocation>& table : ReadChunkTables(file, index)) {
    chunks.insert(chunks.end(), table.begin(), table.end());
  }
  std::ranges::sort(chunks, {}, &ChunkLocation::offset);
  return chunks;
}

std::size_t CheckChunk(ByteView payload) {
  thread_local Bytes room(kChunkSize);
  const auto name = Load<Fingerprint>(payload);
  const ByteView bytes = DecodeChunk(payload.subspan(sizeof name), room);
  if (FingerprintOf(bytes) != name) {
    throw Error(ErrorKind::kDamaged, "a chunk does not match its fingerprint");
  }
  return bytes.size();
}

void ChunkStore::Add(const std::vector<fs::path>& files) {
  const std::scoped_lock lock(table_mutex_);
  const auto old_size = std::ssize(table_);
  for (const fs::path& path : files) {
    if (known_.contains(path)) continue;
    try {
      const File file = File::Open(path);
      for (const ChunkLocation& location : ChunksIn(file, IndexOf(file))) {
        table_.push_back({.location = location, .file = files_.size()});
      }
      files_.push_back(path);
      known_.insert(path);
    } catch (const Error&) {
      // Another file may have its chunks. Whoever needs one that none has will say so.
      continue;
    }
  }
  std::sort(table_.begin() + old_size, table_.end());
  std::inplace_merge(table_.begin(), table_.begin() + old_size, table_.end());
}

void ChunkStore::CloseFiles() const {
  const std::scoped_lock lock(open_mutex_);
  open_.clear();
}

bool ChunkStore::empty() const {
  const std::shared_lock lock(table_mutex_);
  return table_.empty();
}

const fs::path* ChunkStore::Find(const Fingerprint& fingerprint, Bytes& payload) const {
  return Find(fingerprint.low, [&] { return Load<Fingerprint>(payload) == fingerprint; }, payload);
}

const fs::path* ChunkStore::Find(std::uint64_t low, std::uint64_t checksum, Bytes& payload) const {
  return Find(low, [&] { return Checksum(payload) == checksum; }, payload);
}

const fs::path* ChunkStore::Find(std::uint64_t low, const std::function<bool()>& accept,
                                 Bytes& payload) const {
  const std::shared_lock lock(table_mutex_);
  const auto low_of = [](const Entry& entry) { return entry.location.low; };
  for (const Entry& entry : std::ranges::equal_range(table_, low, {}, low_of)) {
    try {
      ReadFrame(*Open(entry.file), entry.location.offset, FrameKind::kChunk, payload);
      if (accept()) return &files_[entry.file];
    } catch (const Error&) {
      // Damaged, or pruned since it was listed. There may be another copy.
      continue;
    }
  }
  return nullptr;
}

std::shared_ptr<const File> ChunkStore::Open(std::size_t file) const {
  const std::scoped_lock lock(open_mutex_);
  if (const auto found = open_.find(file); found != open_.end()) return found->second;
  if (open_.size() == kMostOpenFiles) open_.clear();
  auto opened = std::make_shared<const File>(File::Open(files_[file]));
  open_.emplace(file, opened);
  return opened;
}

}  // namespace warptape

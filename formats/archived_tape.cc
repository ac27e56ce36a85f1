#include "formats/archived_tape.h"

#include <algorithm>

#include "formats/archive_layout.h"
#include "formats/chunk_codec.h"
#include "formats/path.h"

namespace warptape {

namespace fs = std::filesystem;

bool IsArchived(const TapeIndex& index) {
  return !index.sections.empty() && index.sections.front().kind == FrameKind::kArchived;
}

ArchivedHead ReadArchivedHead(const File& file) {
  Bytes payload;
  ReadFrame(file, kFileHeaderSize, FrameKind::kArchived, payload);
  return Load<ArchivedHead>(payload);
}

std::vector<Fingerprint> ChunksUsedBy(const File& file, const TapeIndex& index) {
  std::vector<Fingerprint> used;
  Bytes payload;
  for (const Section& section : index.sections) {
    if (section.kind != FrameKind::kUses) continue;
    ReadFrame(file, section.offset, section.kind, payload);
    for (std::size_t at = 0; at < payload.size(); at += sizeof(Fingerprint)) {
      used.push_back(Load<Fingerprint>(payload, at));
    }
  }
  if (used.size() != ReadArchivedHead(file).chunks) {
    throw Error(ErrorKind::kDamaged, "{} is damaged: its list of chunks is not whole", file.name());
  }
  return used;
}

fs::path PackPath(const fs::path& root, std::uint64_t number) {
  return root / kPacksFolder / fmt::format("{:016x}.pack", number);
}

ArchivedChunks::ArchivedChunks(const File& file, const TapeIndex& index)
    : file_(file), index_(index), root_(ArchiveAround(PathOf(file.name())).value_or("")) {
  if (root_.empty()) {
    throw Error(ErrorKind::kUsage,
                "{} was copied out of an archive, which holds its memory contents. Take it out "
                "with 'warptape archive extract'.",
                file.name());
  }
  Bytes head;
  std::vector<fs::path> hints;
  try {
    ReadFrame(file, kFileHeaderSize, FrameKind::kArchived, head);
  } catch (const Error&) {
    head.clear();
    hints = PacksOf(root_);
  }
  for (std::size_t at = sizeof(ArchivedHead); at < head.size(); at += sizeof(std::uint64_t)) {
    hints.push_back(PackPath(root_, Load<std::uint64_t>(head, at)));
  }
  store_.Add(hints);
}

bool ArchivedChunks::ReadStored(const Fingerprint& fingerprint, Bytes& payload) const {
  if (store_.Find(fingerprint, payload) != nullptr) return true;
  std::call_once(listed_, [this] {
    used_ = ChunksUsedBy(file_, index_);
    std::ranges::sort(used_);
  });
  if (!std::ranges::binary_search(used_, fingerprint)) return false;
  // Pruning may move the chunk once more between a listing and the read.
  for (int attempt = 0; attempt < 3; ++attempt) {
    store_.Add(PacksOf(root_));
    if (store_.Find(fingerprint, payload) != nullptr) return true;
  }
  throw Error(ErrorKind::kDamaged, "{} needs chunk {:016x}{:016x}, which is lost or damaged in {}",
              file_.name(), fingerprint.high, fingerprint.low, (root_ / kPacksFolder).string());
}

bool ArchivedChunks::Read(const Fingerprint& fingerprint, std::span<std::byte> out) const {
  thread_local Bytes payload;
  if (!ReadStored(fingerprint, payload)) return false;
  if (DecodeChunk(ByteView(payload).subspan(sizeof fingerprint), out).size() == out.size()) {
    return true;
  }
  throw Error(ErrorKind::kDamaged, "{} is damaged: a chunk is shorter than its buffer says",
              file_.name());
}

}  // namespace warptape

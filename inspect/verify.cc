#include "inspect/verify.h"

#include <algorithm>
#include <limits>

#include "formats/archive.h"
#include "formats/archive_layout.h"
#include "formats/missing_bytes.h"
#include "formats/parallel.h"
#include "formats/tape.h"

namespace warptape {
namespace {

struct StoredChunk {
  Fingerprint fingerprint;
  std::uint64_t size = 0;

  friend auto operator<=>(const StoredChunk&, const StoredChunk&) = default;
};

std::vector<StoredChunk> CheckChunks(const File& file, const TapeIndex& walked) {
  std::vector<ChunkLocation> locations = walked.chunks;
  std::ranges::sort(locations, {}, &ChunkLocation::offset);
  std::vector<StoredChunk> chunks(locations.size());
  ParallelFor(chunks.size(), 64, [&](std::size_t i) {
    thread_local Bytes payload;
    ReadFrame(file, locations[i].offset, FrameKind::kChunk, payload);
    try {
      chunks[i] = {.fingerprint = Load<Fingerprint>(payload), .size = CheckChunk(payload)};
    } catch (const Error& error) {
      throw DamageAt(file, locations[i].offset, error.what());
    }
  });
  std::ranges::sort(chunks);
  return chunks;
}

// The chunks that an archived tape lists. Those in `known` have been checked already.
std::vector<StoredChunk> CheckUsedChunks(const File& file, const TapeIndex& walked,
                                         std::span<const StoredChunk> known) {
  const std::vector<Fingerprint> used = ChunksUsedBy(file, walked);
  const ArchivedChunks archived(file, walked);
  std::vector<StoredChunk> chunks(used.size());
  ParallelFor(chunks.size(), 64, [&](std::size_t i) {
    thread_local Bytes payload;
    const auto found = std::ranges::lower_bound(known, used[i], {}, &StoredChunk::fingerprint);
    if (found != known.end() && found->fingerprint == used[i]) {
      chunks[i] = *found;
    } else if (archived.ReadStored(used[i], payload)) {
      chunks[i] = {.fingerprint = used[i], .size = CheckChunk(payload)};
    }
  });
  std::ranges::sort(chunks);
  return chunks;
}

void CheckIndex(const File& file, const TapeIndex& walked) {
  const std::optional<TapeIndex> index = ReadIndex(file);
  if (!index || index->sections != walked.sections) {
    throw Error(ErrorKind::kDamaged, "{} is damaged: its index does not match its frames",
                file.name());
  }
  std::vector<ChunkLocation> listed;
  Bytes payload;
  for (const Section& section : walked.sections) {
    ReadFrame(file, section.offset, section.kind, payload);
    if (section.kind != FrameKind::kChunkTable) continue;
    const auto start = std::ssize(listed);
    for (std::size_t at = 0; at < payload.size(); at += sizeof(ChunkLocation)) {
      listed.push_back(Load<ChunkLocation>(payload, at));
    }
    if (!std::is_sorted(listed.begin() + start, listed.end())) {
      throw DamageAt(file, section.offset, "a chunk table is out of order");
    }
  }
  std::ranges::sort(listed);
  if (listed != walked.chunks) {
    throw Error(ErrorKind::kDamaged, "{} is damaged: its chunk tables do not match its chunks",
                file.name());
  }
}

bool SameState(const DeviceState& a, const DeviceState& b) {
  return std::ranges::equal(a.buffers(), b.buffers(), [](const auto& x, const auto& y) {
    const BufferState& p = x.second;
    const BufferState& q = y.second;
    return p.id == q.id && p.address == q.address && p.size == q.size && p.current == q.current &&
           p.written == q.written && std::ranges::equal(p.baseline(), q.baseline());
  });
}

// Follows the timeline, and checks that all that it refers to is there.
class References {
 public:
  References(const Tape& tape, std::vector<StoredChunk> chunks)
      : tape_(tape), chunks_(std::move(chunks)) {
    for (const Gap& gap : tape.definitions().gaps) {
      if (!gap.reason.starts_with(kMissingBytes)) continue;
      whole_before_ = std::min(whole_before_, Number(gap.from));
    }
  }

  void CheckDefinitions() const {
    for (const auto& [id, module] : tape_.definitions().modules) Need(module.getImage());
    for (const auto& [id, source] : tape_.definitions().sources) Need(source.getText());
    for (const auto& [name, listing] : tape_.definitions().listings) Need(listing.getPtx());
  }

  void Check(const Section& section) {
    if (section.kind != FrameKind::kTimeline && section.kind != FrameKind::kKeyFrame) return;
    const auto records = ReadRecordsFrame(tape_.file(), section.offset, section.kind);
    DeviceState key_frame;
    try {
      for (std::size_t i = 0; i < records->size(); ++i) {
        const schema::Event::Reader event = records->Get<schema::Event>(i);
        (section.kind == FrameKind::kKeyFrame ? key_frame : state_).Apply(event);
        if (section.kind == FrameKind::kTimeline) Check(event);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDamaged) throw error.In(tape_.name());
      throw DamageAt(tape_.file(), section.offset, error.what());
    }
    if (section.kind == FrameKind::kKeyFrame && !SameState(key_frame, state_)) {
      throw DamageAt(tape_.file(), section.offset, "a key frame disagrees with the timeline");
    }
  }

 private:
  void Check(schema::Event::Reader event) {
    counts_.Add(event);
    const bool full = tape_.definitions().run.getLevel() == schema::Level::FULL &&
                      counts_.operations < whole_before_;
    if (event.isAllocate() && full && event.getAllocate().getBaseline().size() != 0) {
      Need(event.getAllocate().getBaseline(), event.getAllocate().getSize());
    }
    if (event.isOperation() && event.getOperation().isLaunch() &&
        event.getOperation().getError() == 0) {
      std::ignore = tape_.definitions().kernel(event.getOperation().getLaunch().getKernel());
    }
    if (!event.isStop()) return;
    const schema::Stop::Reader stop = event.getStop();
    if (stop.getOperationsBack() >= counts_.operations) {
      throw Error(ErrorKind::kDamaged, "a stop has no operation");
    }
    for (const auto shared : stop.getHalt().getSharedMemory()) Need(shared.getContents());
    for (const auto thread : stop.getHalt().getThreads()) Need(thread.getLocalMemory());
    for (const auto warp : stop.getHalt().getWarps()) Need(warp.getThreads());
    if (!full) return;
    for (const schema::Change::Reader change : stop.getChanges()) {
      // A halt may be written after its buffers have been freed.
      const BufferState* buffer = state_.Find(BufferId{change.getBuffer()});
      Need({.low = change.getLow(), .high = change.getHigh()},
           buffer != nullptr ? std::optional(ChunkLength(buffer->size, change.getChunk()))
                             : std::nullopt);
    }
  }

  void Need(schema::Blob::Reader blob) const { Need(blob.getChunks(), blob.getSize()); }

  void Need(capnp::Data::Reader chunks, std::uint64_t size) const {
    for (std::uint64_t i = 0; const Fingerprint& chunk : AsFingerprints(chunks)) {
      Need(chunk, ChunkLength(size, i++));
    }
  }

  void Need(const Fingerprint& chunk, std::optional<std::size_t> size) const {
    const auto found = std::ranges::lower_bound(chunks_, chunk, {}, &StoredChunk::fingerprint);
    if (found == chunks_.end() || found->fingerprint != chunk || (size && found->size != size)) {
      throw Error(ErrorKind::kDamaged, "the tape names chunk {:016x}{:016x} but does not hold it",
                  chunk.high, chunk.low);
    }
  }

  const Tape& tape_;
  std::vector<StoredChunk> chunks_;
  DeviceState state_;
  Counts counts_;
  std::uint64_t whole_before_ = std::numeric_limits<std::uint64_t>::max();
};

// Readers mend a header's wrong byte, but it tells of a failing disk all the same.
TapeIndex WalkStrictly(const File& file) {
  TapeIndex walked = WalkFrames(file);
  Bytes header(kFileHeaderSize);
  file.Read(0, header);
  if (header != FileHeader()) throw DamageAt(file, 0, "a byte of its header is wrong");
  if (walked.mended) throw DamageAt(file, *walked.mended, "a byte of a frame's header is wrong");
  return walked;
}

TapeIndex WalkWhole(const File& file) {
  TapeIndex walked = WalkStrictly(file);
  if (walked.flaw) throw Error(ErrorKind::kDamaged, "{}", *walked.flaw);
  CheckIndex(file, walked);
  return walked;
}

Verified Verify(const std::filesystem::path& path, std::span<const StoredChunk> known) {
  const Tape tape(path);
  const TapeIndex walked = WalkWhole(tape.file());
  std::vector<StoredChunk> chunks = IsArchived(walked) ? CheckUsedChunks(tape.file(), walked, known)
                                                       : CheckChunks(tape.file(), walked);
  Verified verified{.frames = walked.sections.size() + chunks.size(),
                    .chunks = chunks.size(),
                    .stops = tape.counts().stops};
  for (const StoredChunk& chunk : chunks) verified.bytes += chunk.size;

  References references(tape, std::move(chunks));
  references.CheckDefinitions();
  for (const Section& section : walked.sections) references.Check(section);
  tape.ForEachTiming([&](schema::Timing::Reader timing) {
    if (timing.getOperation() < tape.counts().operations) return;
    throw Error(ErrorKind::kDamaged, "{} is damaged: it times an operation that it does not hold",
                tape.name());
  });
  return verified;
}

void VerifyCut(const File& file, std::span<const StoredChunk> known) {
  const TapeIndex walked = WalkStrictly(file);
  if (walked.flaw && walked.flaw->starts_with(file.name() + " is damaged")) {
    throw Error(ErrorKind::kDamaged, "{}", *walked.flaw);
  }
  Bytes payload;
  for (const auto& [kind, offset, counts] : walked.sections) ReadFrame(file, offset, kind, payload);
  std::ignore = CheckUsedChunks(file, walked, known);
}

}  // namespace

Verified VerifyTape(const std::filesystem::path& path) { return Verify(path, {}); }

VerifiedArchive VerifyArchive(const Archive& archive) {
  namespace fs = std::filesystem;
  VerifiedArchive verified;
  // A file that has been pruned meanwhile has no flaw.
  const auto check = [&](const fs::path& path, const std::function<void()>& body) {
    try {
      body();
    } catch (const Error& error) {
      if (fs::exists(path)) verified.flaws.emplace_back(error.what());
    }
  };
  std::vector<StoredChunk> chunks;
  for (const fs::path& path : PacksOf(archive.root())) {
    check(path, [&] {
      const File pack = File::Open(path);
      CheckFileHeader(pack);
      std::ranges::copy(CheckChunks(pack, WalkWhole(pack)), std::back_inserter(chunks));
    });
  }
  std::ranges::sort(chunks);
  verified.chunks = chunks.size();

  std::set<std::string> entries;
  for (const ArchivedTape& tape : archive.List()) {
    ++verified.tapes;
    entries.insert(tape.entry);
    const fs::path path = archive.TapePath(tape.name);
    check(path, [&] {
      if (tape.flaw) throw Error(ErrorKind::kDamaged, "{}", *tape.flaw);
      if (tape.head.cut != 0) return VerifyCut(File::Open(path), chunks);
      std::ignore = Verify(path, chunks);
    });
  }

  const fs::path approvals = archive.root() / kBaselinesFolder;
  if (!fs::exists(approvals)) return verified;
  for (const fs::directory_entry& folder : fs::recursive_directory_iterator(approvals)) {
    if (!folder.is_directory()) continue;
    const auto baseline =
        archive.BaselineOf(folder.path().lexically_relative(approvals).generic_string());
    if (baseline && !entries.contains(*baseline)) {
      verified.flaws.push_back(fmt::format("the baseline {} is missing", *baseline));
    }
  }
  return verified;
}

}  // namespace warptape

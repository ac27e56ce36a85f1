// Tapes into an archive, and out of it.
#include <algorithm>
#include <chrono>
#include <future>
#include <unordered_set>

#include "formats/archive.h"
#include "formats/archive_drafts.h"
#include "formats/archive_layout.h"
#include "formats/path.h"
#include "formats/tape.h"

namespace warptape {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kFingerprintsPerFrame = std::size_t{1} << 20;

// A tape that is whole or cut short, wherever its chunks are.
struct Source {
  explicit Source(const fs::path& path) : file(File::Open(LocateTape(path))), index(IndexOf(file)) {
    if (index.flaw && !index.flaw->starts_with(file.name() + " is cut short")) {
      throw Error(ErrorKind::kDamaged, "{}", *index.flaw);
    }
  }

  // Gives each chunk frame's payload.
  void ForEachChunk(const std::function<void(ByteView)>& visit) const {
    Bytes payload;
    for (const ChunkLocation& location : ChunksIn(file, index)) {
      ReadFrame(file, location.offset, FrameKind::kChunk, payload);
      visit(payload);
    }
    if (!IsArchived(index)) return;
    const ArchivedChunks archived(file, index);
    for (const Fingerprint& fingerprint : ChunksUsedBy(file, index)) {
      if (archived.ReadStored(fingerprint, payload)) visit(payload);
    }
  }

  File file;
  TapeIndex index;
};

// A chunk under a wrong name would spoil every later tape that has that name, so new chunks are
// decoded: on another thread, while the next are read and written.
class Checker {
 public:
  explicit Checker(std::string tape) : tape_(std::move(tape)) {}

  void Add(ByteView payload) {
    batch_.emplace_back(payload.begin(), payload.end());
    if (batch_.size() == kBatchSize) Start();
  }

  void Finish() {
    Start();
    running_.get();
  }

 private:
  static constexpr std::size_t kBatchSize = 128;

  void Start() {
    if (running_.valid()) running_.get();
    running_ = std::async(std::launch::async, [this, batch = std::exchange(batch_, {})] {
      try {
        for (const Bytes& payload : batch) CheckChunk(payload);
      } catch (const Error& error) {
        throw Error(ErrorKind::kDamaged, "{} is damaged: {}", tape_, error.what());
      }
    });
  }

  std::string tape_;
  std::vector<Bytes> batch_;
  std::future<void> running_;
};

std::uint64_t TimeOf(const fs::path& path) {
  const std::uint64_t started = Tape(path).definitions().run.getStartedAt();
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return started != 0 ? started : now.count();
}

Error Taken(const Archive& archive, const std::string& name) {
  return {ErrorKind::kUsage, "{} has a tape named {} already, and an archive never replaces one",
          archive.root().string(), name};
}

void CheckPlace(const Archive& archive, const std::string& name, const fs::path& path) {
  CheckArchiveName(name);
  if (fs::exists(path) && !(fs::is_directory(path) && fs::is_empty(path))) {
    throw Taken(archive, name);
  }
  // Pruning would not see that it uses the chunks.
  if (ArchiveAround(path) != ArchiveAround(archive.root())) {
    throw Error(ErrorKind::kUsage, "{} leads out of the archive", path.string());
  }
}

}  // namespace

ArchiveWriter::ArchiveWriter(Archive archive, const std::function<void()>& waiting)
    : archive_(std::move(archive)),
      lock_(archive_.root() / kArchiveMark, FileLock::Mode::kShared, waiting) {
  chunks_.Add(PacksOf(archive_.root()));
}

Added ArchiveWriter::Add(const fs::path& tape, const std::string& name, std::uint32_t depth) {
  const fs::path path = archive_.TapePath(name);
  CheckPlace(archive_, name, path);
  const DraftFolder drafts(archive_.root());
  File draft = File::Create(drafts.path() / "tape", Overwrite::kNo);
  const Added added = Store(tape, depth, draft);
  if (!Publish(std::move(draft), path)) throw Taken(archive_, name);
  return added;
}

std::map<std::string, Added> ArchiveWriter::AddJob(const std::map<std::string, fs::path>& tapes,
                                                   const std::string& name, std::uint32_t depth) {
  const fs::path path = archive_.root() / PathOf(name);
  CheckPlace(archive_, name, path);
  const DraftFolder drafts(archive_.root());
  std::map<std::string, Added> added;
  for (const auto& [step, tape] : tapes) {
    CheckArchiveName(fmt::format("{}/{}", name, step));
    File draft = File::Create(drafts.path() / PathOf(step) += kTapeExtension, Overwrite::kNo);
    added[step] = Store(tape, depth, draft);
    draft.Sync();
    draft.Close();
  }
  if (!PublishFolder(drafts.path(), path)) throw Taken(archive_, name);
  return added;
}

Added ArchiveWriter::Store(const fs::path& tape, std::uint32_t depth, File& draft) {
  const fs::path& root = archive_.root();
  const Source source(tape);
  ArchivedHead head{
      .time = TimeOf(tape),
      .size = IsArchived(source.index) ? ReadArchivedHead(source.file).size : source.file.size(),
      .depth = depth,
      .cut = source.index.flaw ? 1U : 0U};

  Added added{.size = head.size};
  std::vector<Fingerprint> used;
  std::unordered_set<Fingerprint> seen;
  std::set<const fs::path*> holders;
  PackWriter packs(root);
  Checker checker(source.file.name());
  const auto publish_pack = [&] {
    checker.Finish();
    packs.PublishPack();
  };
  Bytes held;
  source.ForEachChunk([&](ByteView payload) {
    const auto fingerprint = Load<Fingerprint>(payload);
    if (!seen.insert(fingerprint).second) return;
    used.push_back(fingerprint);
    // This reads the archive's copy, so one that has decayed is stored again.
    if (const fs::path* holder = chunks_.Find(fingerprint, held)) {
      holders.insert(holder);
      return;
    }
    ++added.new_chunks;
    checker.Add(payload);
    packs.Add(payload);
    if (packs.full()) publish_pack();
  });
  publish_pack();
  // What other writers add meanwhile is not looked for: that would cost each tape a listing of all
  // packs, and pruning drops second copies.
  for (const std::uint64_t pack : packs.packs()) chunks_.Add({PackPath(root, pack)});
  head.chunks = added.chunks = used.size();

  Bytes first;
  Append(first, BytesOf(head));
  Append(first, std::as_bytes(std::span(packs.packs())));
  for (const fs::path* holder : holders) {
    const std::uint64_t number = std::strtoull(holder->stem().string().c_str(), nullptr, 16);
    Append(first, BytesOf(number));
  }
  FrameCopier out(std::move(draft));
  out.Add(FrameKind::kArchived, first);
  for (std::span rest(used); !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kFingerprintsPerFrame);
    out.Add(FrameKind::kUses, std::as_bytes(rest.first(count)));
    rest = rest.subspan(count);
  }
  out.AddRecordsOf(source.file, source.index);
  draft = out.Finish(/*with_index=*/head.cut == 0);
  added.stored = packs.size() + draft.size();
  return added;
}

void ArchiveWriter::Approve(const std::string& entry) const {
  CheckArchiveName(entry);
  const fs::path& root = archive_.root();
  if (!fs::exists(archive_.TapePath(entry)) && !fs::is_directory(root / PathOf(entry))) {
    throw Error(ErrorKind::kUsage, "{} holds nothing named {}", root.string(), entry);
  }
  // They are numbered, since the clocks of two writers need not agree.
  const fs::path folder = root / kBaselinesFolder / PathOf(SeriesOf(entry));
  fs::create_directories(folder);
  std::uint64_t number = 0;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() != ".approved") continue;
    number = std::max<std::uint64_t>(number, std::strtoull(path.stem().string().c_str(), {}, 10));
  }
  const DraftFolder drafts(root);
  for (bool published = false; !published;) {
    File draft = File::Create(drafts.path() / "baseline", Overwrite::kNo);
    draft.Append(AsBytes(fmt::format("{0}\n{0}\n", entry)));
    published = Publish(std::move(draft), folder / fmt::format("{:08}.approved", ++number));
  }
}

void ExtractTape(const fs::path& tape, File out) {
  const Source source(tape);
  FrameCopier copier(std::move(out));
  source.ForEachChunk([&](ByteView payload) { copier.Add(FrameKind::kChunk, payload); });
  copier.AddRecordsOf(source.file, source.index);
  copier.Finish(/*with_index=*/!source.index.flaw).Close();
}

}  // namespace warptape

#include "formats/archive_pruning.h"

#include <algorithm>
#include <chrono>

#include "formats/archive_drafts.h"
#include "formats/archive_layout.h"
#include "formats/path.h"

namespace warptape {
namespace {

namespace fs = std::filesystem;

// A pack is rewritten once this share of it is unused. Below that, the copying is not worth it.
constexpr double kWaste = 0.1;

// Of one series, by name.
using Times = std::map<std::string, std::uint64_t>;

std::vector<std::string> Expired(const Times& times, const PruningRules& rules) {
  if (!rules.keep_last && !rules.keep_since) return {};
  std::vector<std::pair<std::uint64_t, std::string>> newest_first;
  for (const auto& [name, time] : times) newest_first.emplace_back(time, name);
  std::ranges::sort(newest_first, std::greater());
  std::vector<std::string> expired;
  for (std::uint64_t i = rules.keep_last.value_or(0); i < newest_first.size(); ++i) {
    const auto& [time, name] = newest_first[i];
    if (!rules.keep_since || time < *rules.keep_since) expired.push_back(name);
  }
  return expired;
}

std::uint64_t SizeBelow(const fs::path& folder) {
  std::uint64_t size = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_symlink() && entry.is_regular_file()) size += entry.file_size();
  }
  return size;
}

struct Chunk {
  std::uint64_t low;
  std::size_t pack;
  std::uint64_t offset;
  std::uint64_t size;
  bool stays;
};

// A pack that is to go, with its chunks. The sizes are of those that stay, and of the others.
struct StalePack {
  std::vector<Chunk> chunks;
  std::uint64_t used = 0;
  std::uint64_t unused = 0;
};

class Pruner {
 public:
  Pruner(const Archive& archive, const PruningRules& rules) : archive_(archive), rules_(rules) {}

  Pruned Run() && {
    const std::vector<ArchivedTape> tapes = archive_.List();
    ChooseEntries(tapes);
    std::map<std::string, std::vector<const ArchivedTape*>> leaving;
    for (const ArchivedTape& tape : tapes) {
      if (std::ranges::binary_search(pruned_.entries, tape.entry)) {
        leaving[tape.entry].push_back(&tape);
      } else {
        NoteUses(tape);
      }
    }
    RemoveDrafts();
    for (const auto& [entry, members] : leaving) {
      if (!rules_.dry_run) RemoveAtOnce(entry, members);
      for (const ArchivedTape* tape : members) RemoveTape(*tape);
    }
    RemoveReports();
    ListChunks();
    DropSecondCopies();
    RemoveChunks();
    return std::move(pruned_);
  }

 private:
  void ChooseEntries(const std::vector<ArchivedTape>& tapes) {
    std::map<std::string, Times> series;
    std::set<std::string> baselines;
    for (const ArchivedTape& tape : tapes) {
      if (tape.flaw) throw Unreadable(*tape.flaw);
      std::uint64_t& time = series[SeriesOf(tape.entry)][tape.entry];
      time = std::max(time, tape.head.time);
      if (tape.in_baseline) baselines.insert(tape.entry);
    }
    for (const auto& [name, times] : series) {
      for (const std::string& entry : Expired(times, rules_)) {
        (baselines.contains(entry) ? pruned_.baselines : pruned_.entries).push_back(entry);
      }
    }
    std::ranges::sort(pruned_.entries);
  }

  static Error Unreadable(std::string_view why) {
    return {ErrorKind::kDamaged,
            "{}\nNothing was pruned, since it may use any chunk. Restore or delete it first.", why};
  }

  // Half a fingerprint is enough here: a false match only keeps a chunk.
  void NoteUses(const ArchivedTape& tape) try {
    const File file = File::Open(archive_.TapePath(tape.name));
    for (const Fingerprint& chunk : ChunksUsedBy(file, IndexOf(file))) used_.push_back(chunk.low);
    if (used_.size() > 2 * used_when_sorted_) SortUses();
  } catch (const Error& error) {
    throw Unreadable(error.what());
  }

  void SortUses() {
    std::ranges::sort(used_);
    used_.erase(std::ranges::unique(used_).begin(), used_.end());
    used_when_sorted_ = used_.size();
  }

  // With the lock held, the folders there are all of writers that were killed.
  void RemoveDrafts() {
    if (!fs::exists(drafts_)) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(drafts_)) {
      if (entry.is_directory()) RemoveFolder(entry);
    }
  }

  // So that a kill leaves no job with some of its ranks. A folder that holds more stays, though.
  void RemoveAtOnce(const std::string& entry, const std::vector<const ArchivedTape*>& tapes) const {
    const fs::path folder = archive_.root() / PathOf(entry);
    if (!fs::is_directory(folder)) return;
    const auto files = std::ranges::count_if(
        fs::recursive_directory_iterator(folder),
        [](const fs::directory_entry& each) { return each.is_symlink() || !each.is_directory(); });
    const auto inside = [&](const ArchivedTape* tape) { return tape->name != entry; };
    if (files != std::ranges::count_if(tapes, inside)) return;
    // On a full disk these may fail, and the tapes then go one by one.
    std::error_code ignored;
    fs::create_directory(drafts_, ignored);
    fs::rename(folder, drafts_ / "pruned", ignored);
    fs::remove_all(drafts_ / "pruned");
  }

  void RemoveTape(const ArchivedTape& tape) {
    pruned_.bytes += tape.stored;
    if (rules_.dry_run) return;
    fs::remove(archive_.TapePath(tape.name));
    std::error_code not_empty;
    for (std::string folder = SeriesOf(tape.name); !folder.empty(); folder = SeriesOf(folder)) {
      fs::remove(archive_.root() / PathOf(folder), not_empty);
    }
  }

  void RemoveFolder(const fs::path& folder) {
    pruned_.bytes += SizeBelow(folder);
    if (!rules_.dry_run) fs::remove_all(folder);
  }

  // Each suite's reports are a series.
  void RemoveReports() {
    const fs::path reports = archive_.root() / kReportsFolder;
    if (!fs::exists(reports)) return;
    for (const fs::path& suite : fs::directory_iterator(reports)) {
      if (!fs::is_directory(suite)) continue;
      Times times;
      for (const fs::directory_entry& night : fs::directory_iterator(suite)) {
        if (!night.is_directory()) continue;
        const auto time = std::chrono::file_clock::to_sys(night.last_write_time());
        times[night.path().filename().string()] =
            std::chrono::nanoseconds(time.time_since_epoch()).count();
      }
      for (const std::string& night : Expired(times, rules_)) {
        RemoveFolder(suite / PathOf(night));
        ++pruned_.reports;
      }
    }
  }

  void ListChunks() {
    SortUses();
    for (std::size_t pack = 0; pack < packs_.size(); ++pack) {
      try {
        const File file = File::Open(packs_[pack]);
        const TapeIndex index = IndexOf(file);
        if (index.flaw || index.sections.empty()) continue;
        const std::vector<ChunkLocation> locations = ChunksIn(file, index);
        for (std::size_t i = 0; i < locations.size(); ++i) {
          const auto [low, offset] = locations[i];
          const std::uint64_t end =
              i + 1 < locations.size() ? locations[i + 1].offset : index.sections.back().offset;
          chunks_.push_back({.low = low,
                             .pack = pack,
                             .offset = offset,
                             .size = end - offset,
                             .stays = std::ranges::binary_search(used_, low)});
        }
      } catch (const Error&) {
        // A damaged pack stays as it is, for `verify` to name.
        continue;
      }
    }
  }

  [[nodiscard]] std::optional<Fingerprint> NameIfIntact(const Chunk& chunk) const try {
    Bytes payload;
    ReadFrame(File::Open(packs_[chunk.pack]), chunk.offset, FrameKind::kChunk, payload);
    return Load<Fingerprint>(payload);
  } catch (const Error&) {
    return {};
  }

  // Writers that ran side by side may each have stored a chunk, and a decayed one is stored again.
  void DropSecondCopies() {
    std::ranges::stable_sort(chunks_, {}, &Chunk::low);
    for (auto next = chunks_.begin(); next != chunks_.end();) {
      const std::span copies(next, std::ranges::find_if(next, chunks_.end(), [&](const Chunk& c) {
                               return c.low != next->low;
                             }));
      next += std::ssize(copies);
      if (copies.size() == 1 || !copies.front().stays) continue;
      std::set<Fingerprint> intact;
      for (Chunk& copy : copies) {
        const std::optional<Fingerprint> name = NameIfIntact(copy);
        copy.stays = name && intact.insert(*name).second;
        if (!name) decayed_.insert(copy.pack);
      }
      if (!intact.empty()) continue;
      for (Chunk& copy : copies) copy.stays = true;
    }
  }

  // Those that need the least copying come first, since pruning is what a full disk calls for.
  std::vector<StalePack> StalePacks() {
    std::vector<StalePack> packs(packs_.size());
    for (const Chunk& chunk : std::exchange(chunks_, {})) {
      StalePack& pack = packs[chunk.pack];
      pack.chunks.push_back(chunk);
      (chunk.stays ? pack.used : pack.unused) += chunk.size;
    }
    std::erase_if(packs, [&](const StalePack& pack) {
      const bool wasteful =
          static_cast<double>(pack.unused) >= kWaste * static_cast<double>(pack.used + pack.unused);
      return pack.unused == 0 || !(wasteful || decayed_.contains(pack.chunks.front().pack));
    });
    std::ranges::stable_sort(packs, {}, &StalePack::used);
    return packs;
  }

  void RemoveChunks() {
    std::optional<PackWriter> writer;
    std::vector<fs::path> emptied;
    std::uint64_t moved = 0;
    const auto commit = [&] {
      if (writer) writer->PublishPack();
      for (const fs::path& path : std::exchange(emptied, {})) fs::remove(path);
      moved = 0;
    };
    for (StalePack& pack : StalePacks()) {
      if (!rules_.dry_run) {
        // What has been moved may not have reached the disk yet.
        std::error_code unknown;
        if (fs::space(archive_.root(), unknown).available < 2 * (moved + pack.used)) commit();
        if (pack.used != 0 && !writer) writer.emplace(archive_.root());
        if (pack.used != 0 && !Move(pack.chunks, *writer)) continue;
        moved += pack.used;
        emptied.push_back(packs_[pack.chunks.front().pack]);
        if (!writer || writer->full()) commit();
      }
      pruned_.chunks += std::ranges::count(pack.chunks, false, &Chunk::stays);
      pruned_.bytes += pack.unused;
    }
    commit();
  }

  // False if one that stays is damaged. Its pack is then left alone.
  bool Move(std::vector<Chunk>& chunks, PackWriter& writer) const {
    std::ranges::sort(chunks, {}, &Chunk::offset);
    const File file = File::Open(packs_[chunks.front().pack]);
    std::vector<Bytes> payloads;
    try {
      for (const Chunk& chunk : chunks) {
        if (chunk.stays) ReadFrame(file, chunk.offset, FrameKind::kChunk, payloads.emplace_back());
      }
    } catch (const Error&) {
      return false;
    }
    for (const Bytes& payload : payloads) writer.Add(payload);
    return true;
  }

  const Archive& archive_;
  const PruningRules& rules_;
  const fs::path drafts_ = archive_.root() / kDraftsFolder;
  const std::vector<fs::path> packs_ = PacksOf(archive_.root());
  Pruned pruned_;
  std::vector<std::uint64_t> used_;
  std::size_t used_when_sorted_ = 0;
  std::vector<Chunk> chunks_;
  std::set<std::size_t> decayed_;
};

}  // namespace

Pruned Prune(const Archive& archive, const PruningRules& rules,
             const std::function<void()>& waiting) {
  const FileLock lock(archive.root() / kArchiveMark, FileLock::Mode::kExclusive, waiting);
  return Pruner(archive, rules).Run();
}

}  // namespace warptape

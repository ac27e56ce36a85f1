// A folder of tapes that share their chunks. No file in it ever changes, and each is written after
// all that it needs: packs, then the tape, then the baseline that names it. So a writer can be
// killed anywhere, writers need no turns, and readers no lock. Only pruning must be alone.
//
// An entry is what is kept or pruned as one: a tape, or a folder of them. A series is the entries
// of one folder, and has at most one baseline.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/archived_tape.h"
#include "formats/file_lock.h"

namespace warptape {

struct ArchivedTape {
  std::string name;
  std::string entry;
  ArchivedHead head;
  // Its own file's size.
  std::uint64_t stored = 0;
  bool in_baseline = false;
  // Why it cannot be read. Then only `name` is known.
  std::optional<std::string> flaw;
};

// All of `name` before its last slash.
[[nodiscard]] std::string SeriesOf(std::string_view entry);

class Archive {
 public:
  // Throws kUsage for a folder that is no archive.
  explicit Archive(std::filesystem::path root);
  // Also makes one of a folder that is missing or empty.
  static Archive OpenOrCreate(const std::filesystem::path& root);

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] std::filesystem::path TapePath(const std::string& name) const;

  // Those below `folder`, by name. A self-contained tape or another archive that lies there is not
  // part of this one.
  [[nodiscard]] std::vector<ArchivedTape> List(const std::string& folder = {}) const;
  // The entry that was approved last.
  [[nodiscard]] std::optional<std::string> BaselineOf(const std::string& series) const;

 private:
  std::filesystem::path root_;
};

struct Added {
  std::uint64_t chunks = 0;
  std::uint64_t new_chunks = 0;
  // Of the file that was added, and of what the archive grew by.
  std::uint64_t size = 0;
  std::uint64_t stored = 0;
};

// Keeps pruning out for as long as it lives. Safe to use from many threads.
class ArchiveWriter {
 public:
  // `waiting` is called if pruning is under way.
  explicit ArchiveWriter(Archive archive, const std::function<void()>& waiting = {});

  [[nodiscard]] const Archive& archive() const { return archive_; }
  [[nodiscard]] const ChunkStore& chunks() const { return chunks_; }

  // Refuses a name that is taken and a damaged tape, but not one that is cut short. The last
  // `depth` steps of `name` lie inside its entry.
  Added Add(const std::filesystem::path& tape, const std::string& name, std::uint32_t depth = 0);
  // Adds all of them or none, as the new folder `name`. Each has its last step as its key.
  std::map<std::string, Added> AddJob(const std::map<std::string, std::filesystem::path>& tapes,
                                      const std::string& name, std::uint32_t depth);
  // Makes an entry the baseline of its series.
  void Approve(const std::string& entry) const;

 private:
  // Publishes the tape's new chunks, and writes the rest of it to `draft`, which is left open.
  Added Store(const std::filesystem::path& tape, std::uint32_t depth, File& draft);

  Archive archive_;
  FileLock lock_;
  ChunkStore chunks_;
};

// Writes a tape, archived or not, as one that needs no other file.
void ExtractTape(const std::filesystem::path& tape, File out);

}  // namespace warptape

// One run's folder on the target. The supervisor of the program and the sessions that come and go
// share nothing but these files. A socket was rejected: a second login may land on another node.
//
//   status           locked while the supervisor lives; then the outcome
//   stdout, stderr   what the program has printed
//   tapes/, results/ the files to send back
//   inbox/           flags, and the blocks of input that the program has not yet been given
//   job, slurm-id    for Slurm: what to do, and the job that will
//   running, ended   for Slurm: its process has begun; room for its outcome
//   program/, libraries/, work/   what was uploaded
#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "recorder/target/messages.h"
#include "recorder/target/stream.h"

namespace warptape::target {

// How often either side looks for the other's changes when there is nothing to do.
inline constexpr int kSpoolPollMilliseconds = 10;

// Slurm jobs share a network file system with everyone.
inline constexpr int kSlurmPollMilliseconds = 100;

struct Inbox {
  std::set<Flag> flags;
  std::set<std::uint64_t> blocks;
};

class Spool {
 public:
  Spool(const std::filesystem::path& root, const Open& open);

  // Creates whatever part of the folder is not there yet.
  void Create() const;
  // Also while another process removes it, or still writes to it.
  void Remove() const;

  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const {
    return path_ / name;
  }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] const Open& open() const { return open_; }
  [[nodiscard]] std::filesystem::path FolderOf(Area area) const;
  // The lock of the one session that may prepare the run. It is removed once the run has started.
  [[nodiscard]] std::filesystem::path ClaimPath() const { return root_ / "starting" / open_.run; }
  // It holds the id of the run that last filled the workspace.
  [[nodiscard]] std::filesystem::path WorkspaceStamp() const;

  [[nodiscard]] bool started() const;
  // Marks the run as started. It counts as running until every copy of the result is closed.
  [[nodiscard]] Stream Begin() const;
  // Nothing while the run goes on.
  [[nodiscard]] std::optional<Outcome> outcome() const;

  void Raise(Flag flag) const;
  void Post(std::uint64_t block, ByteView bytes) const;
  [[nodiscard]] std::filesystem::path BlockPath(std::uint64_t block) const;
  [[nodiscard]] Inbox ReadInbox() const;

 private:
  std::filesystem::path root_;
  Open open_;
  std::filesystem::path path_;
  std::filesystem::path work_;
};

// An outcome's file is made at the start. It then needs no room on a disk that has filled up, and
// NFS cannot hide it from a reader that has looked too early.
void ReserveOutcome(const Stream& file);
void WriteOutcome(const Stream& file, const Outcome& outcome);
// Nothing, until all of it has been written.
[[nodiscard]] std::optional<Outcome> ParseOutcome(std::string text);

// Empty if there is no such file.
[[nodiscard]] std::string TextIn(const std::filesystem::path& path);
// A reader sees all of `text` or none.
void ReplaceText(const std::filesystem::path& path, std::string_view text);

}  // namespace warptape::target

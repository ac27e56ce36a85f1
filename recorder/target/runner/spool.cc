#include "recorder/target/runner/spool.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <sstream>
#include <thread>

#include "recorder/target/runner/locks.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kOutcomeSize = 4096;
// It comes first in the file, and is written last.
constexpr std::string_view kWholeMark = "=";

constexpr std::string_view kFlagPrefix = "flag-";
constexpr std::string_view kBlockPrefix = "block-";

}  // namespace

Spool::Spool(const fs::path& root, const Open& open)
    : root_(root),
      open_(open),
      path_(root / "runs" / open.run),
      work_(open.workspace.empty() ? path_ / "work" : root / "workspaces" / open.workspace) {
  CheckRunId(open.run);
}

void Spool::Create() const {
  fs::create_directories(path_);
  fs::permissions(path_, fs::perms::owner_all);
  for (const std::string_view folder : {kTapesFolder, kResultsFolder, std::string_view("inbox")}) {
    fs::create_directory(path_ / folder);
  }
  for (const std::string_view file : {kOutputFile, kErrorsFile}) Stream::OpenToAppend(path_ / file);
}

void Spool::Remove() const {
  std::error_code code;
  for (int attempt = 0; attempt < 20; ++attempt) {
    fs::remove_all(path_, code);
    if (!code) fs::remove(ClaimPath(), code);
    if (!code) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(kSpoolPollMilliseconds));
  }
  throw Error(ErrorKind::kSystem, "cannot remove {}: {}", path_.string(), code.message());
}

fs::path Spool::FolderOf(Area area) const {
  if (area == Area::kWork) return work_;
  if (area == Area::kProgram) return path_ / "program";
  return open_.workspace.empty() ? path_ / "libraries" : fs::path(work_) += ".libraries";
}

fs::path Spool::WorkspaceStamp() const { return fs::path(work_) += ".synchronised"; }

bool Spool::started() const { return fs::exists(path_ / "status"); }

Stream Spool::Begin() const {
  const fs::path draft = path_ / "status.new";
  Stream status = Stream::Open(draft, O_WRONLY | O_CREAT);
  if (!TryLock(status, LOCK_EX)) throw Error(ErrorKind::kSystem, "the run is starting twice");
  ReserveOutcome(status);
  fs::rename(draft, path_ / "status");
  return status;
}

std::optional<Outcome> Spool::outcome() const {
  const Stream status = Stream::OpenToRead(path_ / "status");
  if (!TryLock(status, LOCK_SH)) return {};
  return ParseOutcome(status.ReadToEnd())
      .value_or(
          Outcome{.troubles = {"the run has no exit status: the target restarted, or killed it"}});
}

// An empty file, which can be made on a full disk.
void Spool::Raise(Flag flag) const {
  Stream::OpenToAppend(path_ / fmt::format("inbox/{}{}", kFlagPrefix, fmt::underlying(flag)));
}

void Spool::Post(std::uint64_t block, ByteView bytes) const {
  const fs::path draft = path_ / fmt::format("inbox/draft-{}", getpid());
  Stream::Open(draft, O_WRONLY | O_CREAT | O_TRUNC).Write(bytes);
  fs::rename(draft, BlockPath(block));
}

fs::path Spool::BlockPath(std::uint64_t block) const {
  return path_ / fmt::format("inbox/{}{}", kBlockPrefix, block);
}

Inbox Spool::ReadInbox() const {
  Inbox inbox;
  for (const fs::path& entry : fs::directory_iterator(path_ / "inbox")) {
    const std::string name = entry.filename();
    if (name.starts_with(kFlagPrefix)) {
      inbox.flags.insert(static_cast<Flag>(std::stoi(name.substr(kFlagPrefix.size()))));
    } else if (name.starts_with(kBlockPrefix)) {
      inbox.blocks.insert(std::stoull(name.substr(kBlockPrefix.size())));
    }
  }
  return inbox;
}

void ReserveOutcome(const Stream& file) { file.Write(Bytes(kOutcomeSize)); }

void WriteOutcome(const Stream& file, const Outcome& outcome) {
  const std::string text = fmt::format("{} {}\n{}", outcome.status, fmt::underlying(outcome.fate),
                                       fmt::join(outcome.troubles, "\n"));
  lseek(file.number(), std::ssize(kWholeMark), SEEK_SET);
  file.Write(AsBytes(text.substr(0, kOutcomeSize - kWholeMark.size())));
  lseek(file.number(), 0, SEEK_SET);
  file.Write(AsBytes(kWholeMark));
}

std::optional<Outcome> ParseOutcome(std::string text) {
  if (!text.starts_with(kWholeMark)) return {};
  std::erase(text, '\0');
  std::istringstream lines(text.substr(kWholeMark.size()));
  Outcome outcome;
  int fate = 0;
  if (!(lines >> outcome.status >> fate)) return {};
  outcome.fate = static_cast<Fate>(fate);
  for (std::string line; std::getline(lines >> std::ws, line);) outcome.troubles.push_back(line);
  return outcome;
}

std::string TextIn(const fs::path& path) {
  return fs::exists(path) ? Stream::OpenToRead(path).ReadToEnd() : "";
}

void ReplaceText(const fs::path& path, std::string_view text) {
  const fs::path draft = fs::path(path) += ".new";
  Stream::Open(draft, O_WRONLY | O_CREAT | O_TRUNC).Write(AsBytes(text));
  fs::rename(draft, path);
}

}  // namespace warptape::target

#include "recorder/target/delivery.h"

#include <set>

#include "formats/path.h"
#include "formats/tape_index.h"
#include "recorder/target/local_files.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

// `record` fills in patterns, and numbers further tapes before the extension.
bool FollowsFrom(const fs::path& asked, std::string_view name) {
  const std::string stem = asked.stem().string();
  const std::string extension = asked.extension().string();
  return name.find_first_of("/\\") == std::string_view::npos &&
         name.starts_with(stem.substr(0, stem.find('%'))) &&
         (extension.find('%') != std::string::npos || name.ends_with(extension));
}

void CheckFree(const fs::path& path, Overwrite overwrite) {
  if (!path.has_filename() || (fs::exists(path) && !fs::is_regular_file(path))) {
    throw Error(ErrorKind::kUsage, "{} is not a regular file, which --target needs", path.string());
  }
  if (overwrite == Overwrite::kNo && fs::exists(path)) {
    throw Error(ErrorKind::kUsage, "{} exists. Choose another name, or pass --force.",
                path.string());
  }
}

// Empty if the run has none.
fs::path FirstFileOf(const RemoteRequest& request) {
  return request.output.empty() && !request.results.empty() ? request.results[0] : request.output;
}

void Move(const fs::path& from, const fs::path& to) {
  std::error_code code;
  fs::rename(from, to, code);
  if (!code) return;
  // It is bound for another disk, which may fill up.
  const fs::path draft = fs::path(to) += ".part";
  if (fs::copy_file(from, draft, fs::copy_options::overwrite_existing, code)) {
    return fs::rename(draft, to);
  }
  std::error_code never_made;
  fs::remove(draft, never_made);
  throw Error(ErrorKind::kSystem, "cannot write {}: {}", to.string(), code.message());
}

}  // namespace

Delivery::Delivery(const RemoteRequest& request, std::string run)
    : tape_(request.output),
      overwrite_(request.overwrite),
      resumed_(request.stage == Stage::kLeft),
      run_(std::move(run)) {
  const fs::path first = FirstFileOf(request);
  if (first.empty()) return;
  parts_ = first.parent_path() / fmt::format("warptape-{}.part", run_);
  if (!tape_.empty()) CheckFree(tape_, overwrite_);
  std::set<fs::path> taken = {tape_};
  for (const fs::path& path : request.results) {
    if (!taken.insert(path).second) {
      throw Error(ErrorKind::kUsage, "two files would arrive as {}", path.string());
    }
    CheckFree(path, overwrite_);
    results_.emplace(fmt::format("{}{}", kResultsFolder, results_.size()), path);
  }
  for (const fs::path& folder : {parts_, parts_ / kTapesFolder, parts_ / kResultsFolder}) {
    std::error_code code;
    fs::create_directory(folder, code);
    if (code) {
      throw Error(ErrorKind::kSystem, "cannot create {}: {}", first.string(), code.message());
    }
  }
}

Delivery::~Delivery() {
  if (parts_.empty()) return;
  std::error_code not_empty;
  for (const fs::path& folder : {parts_ / kTapesFolder, parts_ / kResultsFolder, parts_}) {
    fs::remove(folder, not_empty);
  }
}

std::map<std::string, std::uint64_t> Delivery::Sizes() const {
  FileSet files;
  if (!parts_.empty()) AddFolder({}, parts_, files);
  std::map<std::string, std::uint64_t> sizes;
  for (const auto& [name, path] : files) sizes[name] = fs::file_size(path);
  return sizes;
}

void Delivery::Append(const std::string& name, ByteView bytes) const {
  Stream::OpenToAppend(Part(name)).Write(bytes);
}

bool Delivery::Verify(const std::vector<FileEntry>& files) const {
  bool intact = true;
  for (const FileEntry& file : files) {
    // The target's copy is about to go.
    Stream::OpenToAppend(Part(file.name)).Sync();
    if (!Matches(Part(file.name), file)) {
      fs::remove(Part(file.name));
      intact = false;
    }
  }
  return intact;
}

void Delivery::Publish(const std::vector<FileEntry>& files, Outcome& outcome) const {
  if (parts_.empty()) return;
  for (const FileEntry& file : files) {
    fs::path path = Destination(file.name);
    const bool is_tape = !results_.contains(file.name);
    // Its recorder was killed as it began, or found the disk full.
    if (is_tape && file.size < kFileHeaderSize) continue;
    if (fs::exists(path)) {
      const bool cut = is_tape && !ReadIndex(File::Open(Part(file.name)));
      if (cut || overwrite_ == Overwrite::kNo) {
        const std::string old = path.string();
        path.replace_extension(PathOf(run_) += path.extension());
        outcome.troubles.push_back(fmt::format("kept {}; the new {} is {}", old,
                                               cut ? "tape is cut short, and" : "file",
                                               path.string()));
      }
    }
    Move(Part(file.name), path);
    if (is_tape) outcome.tapes.push_back(path.string());
  }
  for (const auto folder : {kTapesFolder, kResultsFolder}) fs::remove_all(parts_ / folder);
}

fs::path Delivery::Destination(const std::string& name) const {
  if (const auto result = results_.find(name); result != results_.end()) return result->second;
  if (name.starts_with(kTapesFolder) && !tape_.empty()) {
    const std::string file = name.substr(kTapesFolder.size());
    // A default name holds the time, so the command that resumes a run cannot know it.
    if (FollowsFrom(tape_, file) || (resumed_ && FollowsFrom("%p.wtape", file)))
      return tape_.parent_path() / PathOf(file);
  }
  throw Error(ErrorKind::kUsage, "the target sent {:?}, which this command did not ask for", name);
}

fs::path Delivery::Part(const std::string& name) const {
  std::ignore = Destination(name);
  return parts_ / PathOf(name);
}

}  // namespace warptape::target

#include "recorder/target/local_files.h"

#include <xxhash.h>

#include <memory>
#include <sstream>

#include "formats/path.h"
#include "recorder/target/subprocess.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

void AddFile(const fs::path& name, const fs::path& path, FileSet& files) {
  const auto [entry, added] = files.emplace(name.lexically_normal().generic_string(), path);
  if (!added && !fs::equivalent(entry->second, path)) {
    throw Error(ErrorKind::kUsage, "{} and {} would both be {} on the target",
                entry->second.string(), path.string(), entry->first);
  }
}

bool IsInCheckout(const fs::path& folder) {
  return fs::exists(folder / ".git") ||
         (folder.has_relative_path() && IsInCheckout(folder.parent_path()));
}

void AddCheckout(const fs::path& name, const fs::path& folder, FileSet& files) {
  const std::optional<std::string> listing =
      OutputOf({"git", "-C", folder.string(), "ls-files", "-z", "--cached", "--others",
                "--exclude-standard"});
  if (!listing) throw Error(ErrorKind::kSystem, "'git ls-files' fails in {}", folder.string());
  std::istringstream entries(*listing);
  for (std::string text; std::getline(entries, text, '\0');) {
    const fs::path entry = PathOf(text);
    if (fs::is_regular_file(folder / entry)) {
      AddFile(name / entry, folder / entry, files);
    } else if (!fs::is_symlink(folder / entry) && fs::exists(folder / entry / ".git")) {
      AddCheckout(name / entry, folder / entry, files);
    }
  }
}

}  // namespace

FileEntry Describe(std::string name, const fs::path& path) {
  const Stream file = Stream::OpenToRead(path);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       &XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::uint64_t size = 0;
  // A source tree has many small files.
  thread_local Bytes buffer(kBlockSize);
  for (ByteView part; !(part = file.ReadSome(buffer)).empty(); size += part.size()) {
    XXH3_128bits_update(state.get(), part.data(), part.size());
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return {
      .name = std::move(name),
      .size = size,
      .fingerprint = {.low = hash.low64, .high = hash.high64},
      .executable = (fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms::none};
}

bool Matches(const fs::path& path, const FileEntry& entry) {
  return fs::is_regular_file(path) && fs::file_size(path) == entry.size &&
         Describe(entry.name, path).fingerprint == entry.fingerprint;
}

void AddFolder(const fs::path& name, const fs::path& folder, FileSet& files) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) {
      AddFile(name / entry.path().lexically_relative(folder), entry, files);
    }
  }
}

void AddBelow(const fs::path& root, const std::string& name, FileSet& files) {
  const fs::path path = root / PathOf(name);
  if (fs::is_directory(path)) return AddFolder(PathOf(name), path, files);
  if (!fs::is_regular_file(path)) {
    throw Error(ErrorKind::kUsage, "there is no file {}", path.string());
  }
  AddFile(PathOf(name), path, files);
}

void AddData(const fs::path& path, FileSet& files) {
  if (!fs::is_directory(path) && !fs::is_regular_file(path)) {
    throw Error(ErrorKind::kUsage, "cannot upload {}: there is no such file or folder",
                path.string());
  }
  fs::path whole = fs::absolute(path).lexically_normal();
  if (!whole.has_filename()) whole = whole.parent_path();
  fs::path name = whole.lexically_relative(fs::current_path());
  if (!StaysBelow(name)) name = whole.filename();
  if (fs::is_directory(path)) {
    AddFolder(name, path, files);
  } else {
    AddFile(name, path, files);
  }
}

void AddSources(const fs::path& folder, FileSet& files) {
  if (!fs::is_directory(folder)) {
    throw Error(ErrorKind::kUsage, "cannot synchronise {}: there is no such folder",
                folder.string());
  }
  const std::size_t before = files.size();
  if (IsInCheckout(fs::canonical(folder))) {
    AddCheckout({}, folder, files);
  } else {
    AddFolder({}, folder, files);
  }
  if (files.size() == before) {
    throw Error(ErrorKind::kUsage, "cannot synchronise {}: it is empty, or git ignores all of it",
                folder.string());
  }
}

bool StaysBelow(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return !normal.empty() && !normal.has_root_path() && *normal.begin() != "..";
}

std::string WorkspaceFor(const fs::path& folder, std::string_view purpose) {
  const fs::path whole = fs::canonical(folder);
  std::string name = whole.filename().string();
  // It becomes part of a search path.
  std::erase_if(name, [](char c) { return c == ':' || c == ';' || c == '$'; });
  return fmt::format("{}-{}", name, ShortKey(whole.string() + std::string(purpose)));
}

std::string ShortKey(std::string_view text) {
  return fmt::format("{:016x}", FingerprintOf(AsBytes(text)).low);
}

}  // namespace warptape::target

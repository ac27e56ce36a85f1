#include "recorder/process.h"

#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <ranges>

#include "formats/error.h"

namespace warptape {
namespace {

auto Names(std::string_view name) {
  return [prefix = std::string(name) + '='](const std::string& entry) {
    return entry.starts_with(prefix);
  };
}

std::vector<char*> NullTerminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Environment Environment::Ours() {
  Environment ours;
  for (char** entry = environ; *entry != nullptr; ++entry) ours.entries.emplace_back(*entry);
  return ours;
}

Environment Environment::Of(pid_t process) {
  Environment theirs;
  std::ifstream file(fmt::format("/proc/{}/environ", process));
  for (std::string entry; std::getline(file, entry, '\0');) theirs.entries.push_back(entry);
  return theirs;
}

std::optional<std::string> Environment::Get(std::string_view name) const {
  const auto found = std::ranges::find_if(entries, Names(name));
  if (found == entries.end()) return {};
  return found->substr(name.size() + 1);
}

void Environment::Set(std::string_view name, std::string_view value) {
  const auto found = std::ranges::find_if(entries, Names(name));
  (found != entries.end() ? *found : entries.emplace_back()) = fmt::format("{}={}", name, value);
}

std::filesystem::path FindProgram(const std::string& name, const Environment& where) {
  std::vector<std::filesystem::path> candidates;
  const bool searched = name.find('/') == std::string::npos;
  const std::string folders = searched ? where.Get("PATH").value_or("/usr/bin:/bin") : "";
  for (const auto folder : std::views::split(folders, ':')) {
    candidates.push_back(std::filesystem::path(folder.begin(), folder.end()) / name);
  }
  if (!searched) candidates.emplace_back(name);

  bool exists = false;
  for (const std::filesystem::path& candidate : candidates) {
    std::error_code ignored;
    const bool is_file = std::filesystem::is_regular_file(candidate, ignored);
    if (is_file && access(candidate.c_str(), X_OK) == 0) return candidate;
    exists |= searched ? is_file : std::filesystem::exists(candidate, ignored);
  }
  if (exists) throw Error(ErrorKind::kCannotExecute, "cannot run {}: it is not executable", name);
  throw Error(ErrorKind::kNoSuchProgram, "cannot run {}: {}", name,
              searched ? "it is not on the PATH" : "there is no such file");
}

pid_t Spawn::Start() const {
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_t actions;
  posix_spawnattr_init(&attributes);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_setsigmask(&attributes, &blocked_signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | (streams >= 0 ? POSIX_SPAWN_SETPGROUP : 0));
  for (int stream = 0; streams >= 0 && stream <= STDERR_FILENO; ++stream) {
    posix_spawn_file_actions_adddup2(&actions, streams, stream);
  }
  pid_t process = 0;
  const int error =
      posix_spawn(&process, program.c_str(), &actions, &attributes,
                  NullTerminated(arguments).data(), NullTerminated(environment.entries).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error == 0) return process;
  throw Error(
      error == ENOENT ? ErrorKind::kNoSuchProgram : ErrorKind::kCannotExecute, "cannot run {}: {}",
      arguments.front(),
      error == ENOENT ? "its interpreter is missing" : std::generic_category().message(error));
}

}  // namespace warptape

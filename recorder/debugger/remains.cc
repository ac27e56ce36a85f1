#include "recorder/debugger/remains.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "formats/scan.h"

namespace warptape::debugger {
namespace {

namespace fs = std::filesystem;

// $1 is gdb, $2 its process and $3 their temporary folder.
constexpr std::string_view kSeeGdbOut = R"(
  while [ -e "/proc/$1/exe" ]; do
    [ -e "/proc/$2/exe" ] || { sleep 1; kill -s KILL -- "-$1"; }
    sleep 0.2
  done
  [ -e "/proc/$2/exe" ] || for helper in "$3/$1/session1"/*; do
    for process in /proc/[0-9]*; do
      [ "$process/exe" -ef "$helper" ] && kill -s KILL "${process#/proc/}"
    done
  done
  rm -rf -- "$3/cuda-dbg/$1" "$3/$1/session1"; rmdir -- "$3/$1")";

// Empty once the process has begun to exit. It still has its folder once the file is deleted.
fs::path ProgramOf(pid_t process) {
  std::error_code gone;
  return fs::read_symlink(fmt::format("/proc/{}/exe", process), gone);
}

void KillProgramsFrom(const fs::path& folder) {
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(folder, ignored);
  if (real.empty()) return;
  for (fs::directory_iterator entry("/proc", ignored); entry != fs::directory_iterator();
       entry.increment(ignored)) {
    const std::string name = entry->path().filename();
    std::string_view digits = name;
    const std::optional<pid_t> process = TakeNumber<pid_t>(digits);
    if (process && ProgramOf(*process).parent_path() == real) kill(*process, SIGKILL);
  }
}

}  // namespace

void GdbRun::Tidy() const {
  if (!ProgramOf(gdb).empty()) return;  // The number is another process's by now.
  // The driver runs a copy of its helper from here.
  const fs::path helpers = temporary / std::to_string(gdb) / "session1";
  if (ProgramOf(debugged).empty()) KillProgramsFrom(helpers);
  std::error_code ignored;
  fs::remove_all(temporary / "cuda-dbg" / std::to_string(gdb), ignored);
  fs::remove_all(helpers, ignored);
  rmdir(helpers.parent_path().c_str());
}

Janitor GdbRun::HireJanitor() const {
  return {kSeeGdbOut, {std::to_string(gdb), std::to_string(debugged), temporary}};
}

}  // namespace warptape::debugger

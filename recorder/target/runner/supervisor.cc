#include "recorder/target/runner/supervisor.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "recorder/target/kept_build.h"
#include "recorder/target/libraries.h"
#include "recorder/target/runner/relay.h"
#include "recorder/target/subprocess.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

// A variable's value, as it would stand with `environment` applied.
std::string ValueOf(const std::string& name, const std::vector<std::string>& environment) {
  for (const std::string& setting : environment | std::views::reverse) {
    if (setting.starts_with(name + "=")) return setting.substr(name.size() + 1);
  }
  const char* inherited = std::getenv(name.c_str());
  return inherited != nullptr ? inherited : "";
}

// Adds `folder` to the end of a search path.
void Extend(std::vector<std::string>& environment, const std::string& name,
            const fs::path& folder) {
  const std::string value = ValueOf(name, environment);
  environment.push_back(
      fmt::format("{}={}{}{}", name, value, value.empty() ? "" : ":", folder.string()));
}

void PreferToolkit(const fs::path& cuda) {
  setenv("CUDA_HOME", cuda.c_str(), /*replace=*/1);
  setenv("PATH", fmt::format("{}:{}", (cuda / "bin").string(), ValueOf("PATH", {})).c_str(), 1);
}

std::vector<std::string> BuildCommand(const Job& job) {
  std::vector<std::string> environment = job.environment;
  // Most machines put nvcc on the PATH only for interactive logins.
  const fs::path cuda = ValueOf("CUDA_HOME", environment);
  Extend(environment, "PATH", (cuda.empty() ? "/usr/local/cuda" : cuda) / "bin");
  std::vector<std::string> command = WithEnvironment(environment);
  command.insert(command.end(), {"/bin/sh", "-c", "--", job.build});
  return command;
}

fs::path ProgramOf(const Spool& spool, const Job& job) {
  return job.uploaded ? spool.FolderOf(Area::kProgram) / job.program.at(0)
                      : fs::path(job.program.at(0));
}

// Each rank has a recorder of its own, which knows nothing of the others.
fs::path TapeOf(const Spool& spool, const Job& job) {
  fs::path tape = spool / kTapesFolder / job.tape;
  if (job.slurm.ranks == 1 || job.tape.find("%r") != std::string::npos) return tape;
  return tape.replace_extension("rank%r" + tape.extension().string());
}

// Values are joined to their options, so that a leading dash stays text.
std::vector<std::string> RecordCommand(const Spool& spool, const Job& job) {
  std::vector<std::string> command;
  if (job.slurm.ranks > 1) {
    command = {"srun"};
    command.insert(command.end(), job.slurm.srun.begin(), job.slurm.srun.end());
  }
  command.insert(command.end(), {RunningExecutable(), "record", "-o", TapeOf(spool, job)});
  command.insert(command.end(), job.recording_options.begin(), job.recording_options.end());
  for (const std::string& setting : WithUploadedLibraries(job.environment, spool)) {
    command.push_back("--env=" + setting);
  }
  if (!job.folder.empty()) command.push_back("--cwd=" + job.folder);
  for (const auto file : {kOutputFile, kErrorsFile}) {
    if (job.slurm.ranks == 1) command.push_back("--relayed-to=" + (spool / file).string());
  }
  if (job.program.empty()) return command;  // It attaches to one that is running.
  command.emplace_back("--");
  command.push_back(ProgramOf(spool, job));
  command.insert(command.end(), job.program.begin() + 1, job.program.end());
  return command;
}

std::vector<std::string> OtherCommand(const Job& job) {
  for (const std::string& setting : job.environment) {
    const std::size_t equals = setting.find('=');
    setenv(setting.substr(0, equals).c_str(), setting.substr(equals + 1).c_str(), /*replace=*/1);
  }
  std::vector<std::string> command = {RunningExecutable()};
  command.insert(command.end(), job.command.begin(), job.command.end());
  return command;
}

void Keep(const Spool& spool, const Job& job) {
  std::vector<std::string> command = job.program;
  command.front() = ProgramOf(spool, job);
  KeepBuild({.command = command,
             .folder = fs::current_path() / job.folder,
             .files = job.build_files,
             .environment = WithUploadedLibraries(job.environment, spool),
             .uploaded_libraries = spool.FolderOf(Area::kLibraries)},
            KeptBuildBeside(spool / kTapesFolder / job.tape));
}

void CheckWorkspace(const Spool& spool, const Job& job) {
  if (job.synchronised_by.empty() || TextIn(spool.WorkspaceStamp()) == job.synchronised_by) return;
  throw Error(ErrorKind::kUsage, "another run has changed {}",
              spool.FolderOf(Area::kWork).string());
}

// They are copied, since the next run may change them before they have been fetched.
void GatherResults(const Spool& spool, const Job& job, Outcome& outcome) {
  for (std::size_t i = 0; i < job.results.size(); ++i) {
    const fs::path copy = spool / kResultsFolder / std::to_string(i);
    std::error_code code;
    const fs::path result = fs::path(job.folder) / job.results[i];
    // A command that fails has said why it wrote nothing.
    if (!job.command.empty() && outcome.status != 0 && !fs::exists(result)) continue;
    if (!fs::copy_file(result, copy, code)) {
      outcome.troubles.push_back(
          fmt::format("cannot fetch {}: {}", job.results[i], code.message()));
      fs::remove(copy);
    }
  }
}

// sshd keeps a login open for as long as anything holds its streams.
void LeaveLogin() {
  setsid();
  const Stream nothing = Stream::Open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    dup2(nothing.number(), stream);
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): to die is right; to unwind the session is not.
[[noreturn]] void BeSupervisor(const Spool& spool, const Job& job, const Stream& begun) noexcept {
  LeaveLogin();
  WriteOutcome(begun, Supervise(spool, job));
  _exit(EXIT_SUCCESS);
}

}  // namespace

Outcome Supervise(const Spool& spool, const Job& job) try {
  if (!job.cuda.empty()) PreferToolkit(fs::absolute(job.cuda));
  const fs::path work = spool.FolderOf(Area::kWork);
  if (!job.command.empty()) fs::create_directories(work);
  if (fs::exists(work)) fs::current_path(work);
  CheckWorkspace(spool, job);
  if (!job.build.empty()) {
    // With nothing to follow it, the folder is the build's.
    if (job.program.empty() && !job.folder.empty()) fs::current_path(job.folder);
    Outcome built = RunSpooled(BuildCommand(job), Role::kBuild, spool, job);
    if (built.status != 0 || built.fate != Fate::kRanItsCourse) {
      built.troubles.push_back(
          fmt::format("the build failed with status {}", std::exchange(built.status, 0)));
      return built;
    }
  }
  const bool attaches = std::ranges::any_of(job.recording_options, [](const std::string& option) {
    return option.starts_with("--attach=");
  });
  if (job.program.empty() && job.command.empty() && !attaches) return {};
  if (job.keeps_build) Keep(spool, job);
  Outcome outcome = RunSpooled(job.command.empty() ? RecordCommand(spool, job) : OtherCommand(job),
                               Role::kProgram, spool, job);
  GatherResults(spool, job, outcome);
  CheckWorkspace(spool, job);
  return outcome;
} catch (const std::exception& error) {
  return {.troubles = {fmt::format("on the target, {}", error.what())}};
}

void StartSupervisor(const Spool& spool, const Job& job) {
  const Stream begun = spool.Begin();
  const pid_t child = fork();
  if (child == 0) BeSupervisor(spool, job, begun);
  if (child < 0) {
    WriteOutcome(begun, {.troubles = {SystemError("cannot start a process on the target").what()}});
  }
}

std::vector<std::string> WithUploadedLibraries(std::vector<std::string> environment,
                                               const Spool& spool) {
  const fs::path folder = spool.FolderOf(Area::kLibraries);
  if (fs::exists(folder)) Extend(environment, "LD_LIBRARY_PATH", folder);
  // A kept build's own come first, since the target has those of a later build.
  if (const fs::path kept = spool.FolderOf(Area::kWork) / kKeptLibraries; fs::exists(kept)) {
    const std::string rest = ValueOf("LD_LIBRARY_PATH", environment);
    environment.push_back(
        fmt::format("LD_LIBRARY_PATH={}{}{}", kept.string(), rest.empty() ? "" : ":", rest));
  }
  return environment;
}

}  // namespace warptape::target

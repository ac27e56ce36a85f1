#include "recorder/target/runner/supervisor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <ranges>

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

// Values are joined to their options, so that a leading dash stays text.
std::vector<std::string> RecordCommand(const Spool& spool, const Job& job) {
  std::vector<std::string> command = {RunningExecutable(), "record", "-o",
                                      spool / kTapesFolder / job.tape};
  command.insert(command.end(), job.recording_options.begin(), job.recording_options.end());
  for (const std::string& setting : WithUploadedLibraries(job.environment, spool)) {
    command.push_back("--env=" + setting);
  }
  if (!job.folder.empty()) command.push_back("--cwd=" + job.folder);
  command.emplace_back("--");
  command.push_back(job.uploaded ? (spool.FolderOf(Area::kProgram) / job.program.at(0)).string()
                                 : job.program.at(0));
  command.insert(command.end(), job.program.begin() + 1, job.program.end());
  return command;
}

// They are copied, since the next run may change them before they have been fetched.
void GatherResults(const Spool& spool, const Job& job, Outcome& outcome) {
  for (std::size_t i = 0; i < job.results.size(); ++i) {
    const fs::path copy = spool / kResultsFolder / std::to_string(i);
    std::error_code code;
    if (!fs::copy_file(fs::path(job.folder) / job.results[i], copy, code)) {
      outcome.troubles.push_back(
          fmt::format("cannot fetch {}: {}", job.results[i], code.message()));
      fs::remove(copy);
    }
  }
}

Outcome Supervise(const Spool& spool, const Job& job) try {
  if (!job.cuda.empty()) PreferToolkit(fs::absolute(job.cuda));
  if (const fs::path work = spool.FolderOf(Area::kWork); fs::exists(work)) fs::current_path(work);
  if (!job.build.empty()) {
    const Outcome built = RunSpooled(BuildCommand(job), Role::kBuild, spool);
    if (built.status != 0) {
      return {.troubles = {fmt::format("the build failed with status {}", built.status)}};
    }
  }
  Outcome outcome = RunSpooled(RecordCommand(spool, job), Role::kProgram, spool);
  GatherResults(spool, job, outcome);
  return outcome;
} catch (const std::exception& error) {
  return {.troubles = {fmt::format("on the target, {}", error.what())}};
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
  Spool::End(begun, Supervise(spool, job));
  _exit(EXIT_SUCCESS);
}

}  // namespace

void StartSupervisor(const Spool& spool, const Job& job) {
  const Stream begun = spool.Begin();
  const pid_t child = fork();
  if (child == 0) BeSupervisor(spool, job, begun);
  if (child < 0) {
    Spool::End(begun, {.troubles = {SystemError("cannot start a process on the target").what()}});
  }
}

std::vector<std::string> WithUploadedLibraries(std::vector<std::string> environment,
                                               const Spool& spool) {
  const fs::path folder = spool.FolderOf(Area::kLibraries);
  if (fs::exists(folder)) Extend(environment, "LD_LIBRARY_PATH", folder);
  return environment;
}

}  // namespace warptape::target

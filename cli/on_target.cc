#include "cli/on_target.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "cli/remote_display.h"
#include "formats/archive.h"
#include "formats/archive_layout.h"
#include "formats/temporary_folder.h"
#include "recorder/target/targets_file.h"

namespace warptape::cli {
namespace {

namespace fs = std::filesystem;

// An archived tape must travel as a copy that needs no other file.
fs::path SelfContained(const fs::path& given, std::optional<TemporaryFolder>& copies) {
  fs::path path = LocateTape(given);
  const File must_exist = File::Open(path);
  if (path.extension() != kTapeExtension || !ArchiveAround(path)) return path;
  if (!copies) copies.emplace();
  fs::path copy = *copies / target::NewRunId();
  ExtractTape(path, File::Create(copy, Overwrite::kNo));
  return copy;
}

}  // namespace

CLI::Option* AddTargetOptions(Options options, TargetOptions& values) {
  CLI::App& command = options.app();
  CLI::Option* target =
      command
          .add_option("--target", values.target,
                      "An SSH host, slurm:HOST, slurm: for this cluster, or a name in targets.toml")
          ->type_name("HOST")
          ->group(kTargetGroup)
          ->check([](const std::string& host) { return host.empty() ? "the host is empty" : ""; });
  const auto add = [&](const char* name, const char* type, auto& value, const char* help) {
    return command.add_option(name, value, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->needs(target)
        ->group(kTargetGroup);
  };
  add("--cuda", "FOLDER", values.cuda, "The target's CUDA toolkit, if it is not found");
  add("--spool", "FOLDER", values.spool, "Where warptape keeps its files on the target");
  add("--time-limit", "SECONDS", values.time_limit, "Stop it after so long, not counting a queue");
  add("--gpus", "N", values.gpus, "How many GPUs to ask Slurm for, for each rank [1]");
  add("--sbatch", "OPTION", values.sbatch, "One more for sbatch: --sbatch=--partition=gpu")
      ->check(
          [](const std::string& text) { return text.starts_with('-') ? "" : "it is no option"; });
  add("--reconnect-for", "SECONDS", values.reconnect_seconds,
      "How long to try to get a lost connection back")
      ->capture_default_str();
  add("--resume", "RUN", values.resume, "Collect a run that was left on the target");
  return target;
}

target::Target ChosenTarget(const TargetOptions& options) {
  target::Target found = target::FindTarget(options.target, target::DefaultTargetsFile());
  if (!options.spool.empty()) found.spool = options.spool;
  if (!options.cuda.empty()) found.cuda = options.cuda;
  if (!found.slurm.used && (options.gpus || !options.sbatch.empty())) {
    throw Error(ErrorKind::kUsage, "--gpus and --sbatch need a target such as slurm:{}",
                found.host);
  }
  found.slurm.gpus = options.gpus.value_or(1);
  found.slurm.sbatch.insert(found.slurm.sbatch.end(), options.sbatch.begin(), options.sbatch.end());
  return found;
}

target::Outcome RunAttended(const TargetOptions& options, target::RemoteRequest request) {
  if (std::isnan(options.time_limit) || options.time_limit < 0 || options.time_limit > 1e9) {
    throw Error(ErrorKind::kUsage, "--time-limit needs a number of seconds");
  }
  RemoteDisplay display;
  request.stage = options.resume.empty() ? target::Stage::kNew : target::Stage::kLeft;
  request.run = options.resume;
  request.job.time_limit = options.time_limit;
  request.patience = std::chrono::seconds(options.reconnect_seconds);
  request.show_login = display.on_terminal();
  const target::Interruptions interruptions;
  return target::RunRemotely(request, interruptions, display);
}

int RunOnTarget(const TargetOptions& options, const RemoteCommand& command) {
  target::RemoteRequest request = ChosenTarget(options).NewRequest();
  request.job.command = command.arguments;
  request.overwrite = command.overwrite;
  std::optional<TemporaryFolder> copies;
  for (const auto& [name, path] : command.inputs) request.work[name] = SelfContained(path, copies);
  for (const auto& [name, path] : command.outputs) {
    request.job.results.push_back(name);
    request.results.push_back(path);
  }
  const target::Outcome outcome = RunAttended(options, std::move(request));
  if (outcome.troubles.empty()) return outcome.status;
  throw Error(ErrorKind::kSystem, "{}", fmt::join(outcome.troubles, "\n"));
}

}  // namespace warptape::cli

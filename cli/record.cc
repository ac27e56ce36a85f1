#include <fmt/chrono.h>

#include <chrono>
#include <memory>

#include "cli/command.h"
#include "cli/print.h"
#include "cli/record_choices.h"
#include "cli/record_local.h"
#include "cli/record_remote.h"

namespace warptape::cli {
namespace {

std::string CheckAssignment(const std::string& entry) {
  const std::size_t equals = entry.find('=');
  return equals == 0 || equals == std::string::npos ? "give it as NAME=value" : "";
}

std::string DefaultName(const std::string& program) {
  std::string name = PathOf(program).filename().string();
  std::erase(name, '%');
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return fmt::format("{}-{:%Y%m%d-%H%M%S}.wtape", name, now);
}

struct RecordInvocation {
  explicit RecordInvocation(CLI::App& options) : choices(options) {
    options.usage("Usage: warptape record [OPTIONS] -- PROGRAM [ARGUMENT...]");
    options
        .add_option("-o,--output", output, "The tape; %r, %p and %h give rank, process and host")
        ->type_name("FILE");
    options.add_flag("--force", force, "Overwrite an existing tape");
    options.add_option("--env", request.environment, "Add to the program's environment")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false)
        ->check(CheckAssignment);
    options.add_option("--cwd", request.folder, "Start the program there")->type_name("FOLDER");
    options.add_option("--source-dir", source_folders, kSourceDirHelp)
        ->type_name("FOLDER")
        ->allow_extra_args(false);
    options.add_option("--relayed-to", request.relayed_to)->allow_extra_args(false)->group("");
    AddRemoteOptions(options, remote);
  }

  int Run() {
    const Choices resolved = choices.Resolve();
    if (resolved.attach != 0 && (!request.program.empty() || remote.upload)) {
      throw Error(ErrorKind::kUsage, "give --attach or a program, and not both");
    }
    if (request.program.empty() && remote.resume.empty() && resolved.attach == 0) {
      throw Error(ErrorKind::kUsage, "name the program after '--': warptape record -- ./program");
    }
    if (output.empty())
      output = DefaultName(request.program.empty() ? "run" : request.program.front());
    request.output = PathOf(output);
    request.overwrite = force ? Overwrite::kYes : Overwrite::kNo;
    request.sources = SourceFolders(source_folders);
    request.recording_options = choices.AsArguments();
    return remote.target.empty() ? RecordLocally(resolved, request)
                                 : RecordRemotely(remote, request);
  }

  RecordChoices choices;
  RecordRequest request;
  RemoteOptions remote;
  std::string output;
  std::vector<std::string> source_folders;
  bool force = false;
};

}  // namespace

Command AddRecord(CLI::App& app) {
  CLI::App* options = app.add_subcommand("record", "Run a CUDA program and record it on a tape");
  const auto record = std::make_shared<RecordInvocation>(*options);
  return {.options = options,
          .run = [record] { return record->Run(); },
          .trouble = kExitIncomplete,
          .program = &record->request.program};
}

}  // namespace warptape::cli

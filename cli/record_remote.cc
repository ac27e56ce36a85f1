#include "cli/record_remote.h"

#include "cli/remote_display.h"
#include "formats/path.h"
#include "recorder/target/remote_run.h"
#include "recorder/target/targets_file.h"

namespace warptape::cli {
namespace {

// The command line comes before the targets file.
std::string Either(const std::string& given, const std::string& configured) {
  return given.empty() ? configured : given;
}

}  // namespace

void AddRemoteOptions(CLI::App& record, RemoteOptions& options) {
  const std::string group = "On another machine";
  CLI::Option* target =
      record.add_option("--target", options.target, "An SSH host, or a name from targets.toml")
          ->type_name("HOST")
          ->group(group)
          ->check([](const std::string& host) { return host.empty() ? "the host is empty" : ""; });
  const auto add = [&](const char* name, const char* type, auto& value, const char* help) {
    return record.add_option(name, value, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->needs(target)
        ->group(group);
  };
  CLI::Option* upload =
      record
          .add_flag("--upload", options.upload,
                    "Send the program, and the shared libraries that the target lacks")
          ->needs(target)
          ->group(group);
  add("--data", "PATH", options.data, "Send a file or folder, and start the program beside it");
  add("--sync", "FOLDER", options.sources, "Mirror a source folder, and start the program in it");
  add("--build", "COMMAND", options.build, "Run a shell command there first")->excludes(upload);
  add("--fetch", "FILE", options.results, "Bring back a file, to the tape's folder");
  add("--cuda", "FOLDER", options.cuda, "The target's CUDA toolkit, if it is not found");
  add("--spool", "FOLDER", options.spool, "Where warptape keeps its files on the target");
  add("--reconnect-for", "SECONDS", options.reconnect_seconds,
      "How long to try to get a lost connection back")
      ->capture_default_str();
  add("--resume", "RUN", options.resume, "Collect a run that was left on the target");
}

int RecordRemotely(const RemoteOptions& options, const RecordRequest& request) {
  target::Target found = target::FindTarget(options.target, target::DefaultTargetsFile());
  found.environment.insert(found.environment.end(), request.environment.begin(),
                           request.environment.end());
  std::vector<std::filesystem::path> data;
  for (const std::string& path : options.data) data.push_back(PathOf(path));
  RemoteDisplay display;
  const target::Outcome outcome =
      target::RunRemotely({.host = found.host,
                           .spool = Either(options.spool, found.spool),
                           .job = {.recording_options = request.recording_options,
                                   .environment = found.environment,
                                   .folder = Either(request.folder, found.cwd),
                                   .program = request.program,
                                   .uploaded = options.upload,
                                   .build = options.build,
                                   .results = options.results,
                                   .cuda = Either(options.cuda, found.cuda)},
                           .output = request.output,
                           .overwrite = request.overwrite,
                           .data = data,
                           .sources = PathOf(options.sources),
                           .resume = options.resume,
                           .patience = std::chrono::seconds(options.reconnect_seconds),
                           .show_login = display.on_terminal()},
                          display);
  for (const std::string& trouble : outcome.troubles) display.Note(trouble);
  return outcome.status == 0 && !outcome.troubles.empty() ? kExitIncomplete : outcome.status;
}

}  // namespace warptape::cli

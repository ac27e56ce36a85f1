#include <algorithm>
#include <array>
#include <cstdlib>

#include "cli/doctor_program.h"
#include "cli/on_target.h"
#include "cli/print.h"
#include "formats/ids.h"

#ifdef WARPTAPE_RECORDER
#include "recorder/doctor/probe.h"
#include "recorder/doctor/trials.h"
#include "recorder/process.h"
#endif

namespace warptape::cli {
namespace {

using doctor::Trial;

struct DoctorRequest {
  std::optional<std::string> program;
  std::optional<std::string> folder;
  bool upload = false;
  bool json = false;
  TargetOptions remote;
};

// On a target the command starts in the spool, and a relative path means the login's folder.
constexpr std::string_view kHome = "~/";

std::string InHome(const std::string& path) {
  return path.starts_with('/') || path.starts_with(kHome) ? path : std::string(kHome) + path;
}

std::string FromHome(const std::string& path) {
  const char* home = std::getenv("HOME");
  return home != nullptr && path.starts_with(kHome) ? home + path.substr(1) : path;
}

#ifdef WARPTAPE_RECORDER
using doctor::TryEverything;

// A library is not executable, and is named by its path.
std::string LocateProgram(const std::string& name) {
  std::string path = FromHome(name);
  const std::string bare = name.substr(name.starts_with(kHome) ? kHome.size() : 0);
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) || bare.find('/') != std::string::npos) return path;
  try {
    return FindProgram(bare, Environment::Ours());
  } catch (const Error&) {
    return path;
  }
}
#else
std::optional<std::uint32_t> TryEverything(const std::filesystem::path& /*tape_folder*/,
                                           const std::function<void(const Trial&)>& report) {
  report({"record", Trial::Status::kFailed, "this build only reads tapes and drives targets",
          "Name a Linux machine with --target HOST"});
  return {};
}

std::string LocateProgram(const std::string& name) { return name; }
#endif

std::string_view StatusName(Trial::Status status) {
  return std::array{"ok", "limited", "failed", "skipped"}[Number(status)];
}

void PrintTrial(const Trial& trial) {
  Line("{:<8} {:<18} {}", StatusName(trial.status), trial.name, trial.detail);
  if (!trial.remedy.empty()) Line("{:<27} {}", "", trial.remedy);
  std::fflush(stdout);
}

Json TrialJson(const Trial& trial) {
  return Json::Object({{"name", trial.name},
                       {"status", StatusName(trial.status)},
                       {"detail", trial.detail},
                       {"remedy", trial.remedy.empty() ? Json() : Json(trial.remedy)}});
}

int DoctorHere(const DoctorRequest& request) {
  const std::string program = request.program ? LocateProgram(*request.program) : "";
  if (request.program) std::ignore = File::Open(PathOf(program));
  std::vector<Trial> trials;
  const auto take = [&](const Trial& trial) {
    trials.push_back(trial);
    if (!request.json) PrintTrial(trial);
  };
  const std::optional<std::uint32_t> gpu =
      TryEverything(PathOf(FromHome(request.folder.value_or("."))), take);
  const ProgramReport report = request.program ? ExamineProgram(program, gpu) : ProgramReport();
  std::ranges::for_each(report.trials, take);

  const auto works = [&](std::string_view name) {
    const auto trial = std::ranges::find(trials, name, &Trial::name);
    return trial != trials.end() && trial->works();
  };
  const bool records = works("record") && works("disk");
  const bool program_fits = std::ranges::all_of(report.trials, &Trial::works);
  if (request.json) {
    Json::Object({{"can_record", records},
                  {"can_break", works("debugging")},
                  {"can_replay", works("replay")},
                  {"checks", Json::ArrayOf(trials, TrialJson)},
                  {"program", report.facts}})
        .Print();
  } else {
    const auto can = [](bool it) { return it ? "can" : "cannot"; };
    Line("");
    Line("This machine {} record, {} break and {} replay{}.", can(records), can(works("debugging")),
         can(works("replay")), program_fits ? "" : "; that program cannot be recorded here");
  }
  return records && program_fits ? 0 : kExitTrouble;
}

int DoctorOnTarget(const DoctorRequest& request) {
  RemoteCommand command;
  command.arguments.emplace_back("doctor");
  if (request.json) command.arguments.emplace_back("--json");
  if (request.folder) command.arguments.push_back("--folder=" + InHome(*request.folder));
  if (request.program) {
    const std::filesystem::path path = PathOf(*request.program);
    if (request.upload) command.inputs[path.filename().string()] = path;
    command.arguments.emplace_back("--");
    command.arguments.push_back(request.upload ? path.filename().string()
                                               : InHome(*request.program));
  }
  return RunOnTarget(request.remote, command);
}

}  // namespace

Run Doctor(Options options) {
  const auto request = std::make_shared<DoctorRequest>();
  options.Add("PROGRAM", request->program, "A program, library or cubin to look at too");
  options.Add("--folder FOLDER", request->folder,
              "Where tapes will go [here, or the target's spool]");
  options.Flag("--upload", request->upload, "With --target: PROGRAM is on this machine");
  options.Json(request->json);
  AddTargetOptions(options, request->remote);
  return [request] {
    return request->remote.target.empty() ? DoctorHere(*request) : DoctorOnTarget(*request);
  };
}

Run Probe(Options options) {
  const auto arguments = std::make_shared<std::vector<std::string>>();
  options.Add("WHAT", *arguments, "See recorder/doctor/probe.h");
  return [arguments] {
#ifdef WARPTAPE_RECORDER
    fmt::print("{}", doctor::RunProbe(*arguments));
    return 0;
#else
    return kExitTrouble;
#endif
  };
}

}  // namespace warptape::cli

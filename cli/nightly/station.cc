#include "cli/nightly/station.h"

#include <algorithm>
#include <thread>

#include "formats/archive_layout.h"
#include "formats/path.h"
#include "inspect/text.h"
#include "recorder/target/kept_build.h"
#include "recorder/target/stream.h"

namespace warptape::cli::nightly {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kPatience(300);

class LogKeeper : public target::Observer {
 public:
  explicit LogKeeper(const fs::path& log) : log_(target::Stream::OpenToAppend(log)) {}

  void Note(std::string_view text) override try {
    log_.Write(AsBytes(fmt::format("warptape: {}\n", text)));
  } catch (const Error&) {
    // A full disk is reported by the transfer itself.
    return;
  }
  void Progress(std::string_view /*what*/, std::uint64_t /*done*/,
                std::uint64_t /*total*/) override {}
  void Received(std::uint64_t size, std::uint64_t reused) override { fetched = size - reused; }

  std::uint64_t fetched = 0;

 private:
  target::Stream log_;
};

Recording FailedRecording(const std::exception& error) {
  return {.outcome = {.troubles = {error.what()}}};
}

Recording Attempt(const Surroundings& around, const target::RemoteRequest& request) {
  target::Outcome interrupted{.fate = target::Fate::kCancelled,
                              .troubles = {"the night was interrupted"}};
  // What Slurm has already must still be told.
  if (around.interruptions.signal() != 0 && request.stage == target::Stage::kNew) {
    return {.outcome = interrupted};
  }
  Recording recording{.log = request.log};
  const Clock::time_point began = Clock::now();
  try {
    LogKeeper keeper(request.log);
    recording.outcome = target::RunRemotely(request, around.interruptions, keeper);
    recording.fetched = request.host.empty() ? 0 : keeper.fetched;
  } catch (const std::exception& error) {
    recording.outcome = FailedRecording(error).outcome;
    recording.outcome.remains = true;
  }
  recording.seconds = std::chrono::duration<double>(Clock::now() - began).count();
  interrupted.remains = recording.outcome.remains;
  if (around.interruptions.signal() != 0) recording.outcome = interrupted;
  return recording;
}

void RunInPlace(const Surroundings& around, target::RemoteRequest& request) {
  request.in_place = true;
  request.spool = (around.drafts / "spool").string();
  request.job.folder = around.suite.root.string();
}

void SetBuild(const Surroundings& around, const Build& build, std::string_view where,
              target::RemoteRequest& request) {
  Extend(request.job.environment, build.environment);
  request.job.time_limit = build.timeout;
  request.log = around.drafts /
                PathOf(fmt::format("build-{}{}.log", AsNameStep(build.name), AsNameStep(where)));
  request.patience = kPatience;
}

// A build that hangs says nothing about its cases.
Recording AsBuild(Recording built) {
  if (built.outcome.fate == target::Fate::kTimedOut) built.outcome.fate = {};
  return built;
}

}  // namespace

Recording BuildHere(const Surroundings& around, const Build& build) {
#ifndef __linux__
  return {.outcome = {.troubles = {"only Linux can build here. Give the build 'sync = true'."}}};
#endif
  target::RemoteRequest request{.job = {.build = build.command}};
  RunInPlace(around, request);
  SetBuild(around, build, "", request);
  return AsBuild(Attempt(around, request));
}

Recording Station::Visit(target::RemoteRequest request) {
  if (site_.here()) return Attempt(around_, request);
  if (request.run.empty()) request.run = tab_.NewRun();
  Recording recording = Attempt(around_, request);
  if (recording.outcome.remains) tab_.LeaveOpen();
  return recording;
}

void Station::AddFilesOf(const Cell& cell, std::set<std::string>& added,
                         target::RemoteRequest& request) const {
  const fs::path& root = around_.suite.root;
  // Many cases may name one large folder.
  const auto add = [&](const std::string& name) {
    if (added.contains(name)) return;
    target::AddBelow(root, name, request.work);
    added.insert(name);
  };
  if (cell.build->sync) {
    // Inputs may be among what git ignores. What lies in the build's folder is made over there.
    for (const auto* names : {&cell.build->files, &cell.test->files}) {
      for (const std::string& name : *names) {
        if (!Contains(name, kBuildFolder) && fs::exists(root / PathOf(name))) add(name);
      }
    }
    return;
  }
  for (const std::string& name : cell.files()) add(name);
  const std::string program = cell.command().front();
  if (!Contains(program, "/") || program.starts_with('/')) return;
  target::AddBelow(root, program, request.programs);
  add(program);
}

void Station::Prepare(const std::vector<Cell>& cells, const Recording* built) {
  const Build& build = *cells.front().build;
  const auto fail_all = [&](const Recording& failure) {
    if (failure.outcome.troubles.empty()) return;
    for (const Cell& cell : cells) failed_.emplace(std::pair(cell.test, cell.build), failure);
  };
  if (built != nullptr && !built->outcome.troubles.empty()) return fail_all(*built);
  target::RemoteRequest request = site_.target.NewRequest();
  // On a cluster this is the login node's work, and only the others need have the toolkit.
  request.job.slurm = {};
  if (site_.target.slurm.used && !build.sync) request.job.cuda.clear();
  if (build.sync) request.job.build = build.command;
  SetBuild(around_, build, " on " + site_.name, request);
  if (site_.here()) {
    if (request.job.build.empty()) return;
    RunInPlace(around_, request);
    return fail_all(AsBuild(Visit(request)));
  }
  try {
    const Suite& suite = around_.suite;
    if (build.sync) target::AddSources(suite.root, request.work);
    for (std::set<std::string> added; const Cell& cell : cells) {
      try {
        AddFilesOf(cell, added, request);
      } catch (const std::exception& error) {
        failed_.emplace(std::pair(cell.test, cell.build), FailedRecording(error));
      }
    }
    const std::string archive =
        fs::weakly_canonical(suite.archive).lexically_relative(suite.root).generic_string() + "/";
    std::erase_if(request.work, [&](const auto& file) { return file.first.starts_with(archive); });
    if (!request.work.empty()) {
      request.run = tab_.NewRun();
      request.workspace = target::WorkspaceFor(
          suite.root, fmt::format("{:?}{:?}{:?}", suite.name, build.name, site_.name));
    }
    workspaces_[&build] = {.name = request.workspace, .filled_by = request.run};
    request.abandoned = tab_.Abandoned();
    const Recording prepared = AsBuild(Visit(request));
    if (!prepared.outcome.remains && around_.interruptions.signal() == 0) tab_.Settle();
    fail_all(prepared);
  } catch (const std::exception& error) {
    fail_all(FailedRecording(error));
  }
}

target::RemoteRequest Station::RequestFor(const Task& task) const {
  const Case& test = *task.cell.test;
  target::RemoteRequest request = site_.target.NewRequest();
  request.output = task.folder / kTapeName;
  request.log = fs::path(task.folder) += ".log";
  request.reached_before = !site_.target.host.empty();
  request.chunks = &around_.chunks;
  request.patience = lost_ ? std::chrono::seconds(0) : kPatience;
  target::Job& job = request.job;
  job.tape = kTapeName;
  job.program = task.cell.command();
  job.recording_options = task.options;
  job.time_limit = test.timeout;
  job.keeps_build = task.keeps_build;
  job.build_files = task.cell.files();
  Extend(job.environment, task.cell.build->environment);
  Extend(job.environment, test.environment);
  job.slurm.ranks = test.ranks;
  job.slurm.gpus = test.gpus;
  Extend(job.slurm.sbatch, test.sbatch);
  if (site_.here()) {
    RunInPlace(around_, request);
  } else if (const Workspace& workspace = workspaces_.at(task.cell.build); workspace.name.empty()) {
    job.folder = site_.target.cwd;
  } else {
    request.workspace = workspace.name;
    job.synchronised_by = workspace.filled_by;
  }
  if (!task.kept_build) return request;

  const fs::path restored = fs::path(task.folder) += ".build";
  job.program = target::RestoreBuild(*task.kept_build, restored);
  target::AddFolder({}, restored, request.work);
  if (request.work.empty()) return request;
  request.workspace.clear();
  job.synchronised_by.clear();
  job.folder.clear();
  return request;
}

void Station::Submit(const std::vector<Task>& tasks, std::vector<std::string>& runs) {
  // An array has one workspace. A kept build brings its own files, so it goes out alone.
  for (const auto& [build, workspace] : workspaces_) {
    target::RemoteRequest request = site_.target.NewRequest();
    request.workspace = workspace.name;
    request.reached_before = !site_.target.host.empty() && !lost_;
    request.log = around_.drafts / PathOf(AsNameStep("submitting to " + site_.name) + ".log");
    request.patience = kPatience;
    std::vector<const Case*> members;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const Cell& cell = tasks[i].cell;
      if (cell.build != build || tasks[i].kept_build || failed_.contains({cell.test, build}))
        continue;
      request.array.runs.push_back(runs[i] = tab_.NewRun());
      request.array.jobs.push_back(RequestFor(tasks[i]).job);
      members.push_back(cell.test);
    }
    if (members.empty()) continue;
    const Recording submitted = Visit(request);
    // After an interrupt, the jobs may be in the queue all the same.
    const bool unsure = !submitted.log.empty() && around_.interruptions.signal() != 0;
    if (submitted.outcome.troubles.empty() || unsure) continue;
    // Some of them may have gone out.
    tab_.LeaveOpen();
    for (const Case* test : members) failed_.emplace(std::pair(test, build), submitted);
  }
}

Recording Station::Record(const Task& task, const std::string& submitted) try {
  const auto failed = failed_.find({task.cell.test, task.cell.build});
  if (failed != failed_.end()) return failed->second;
  fs::create_directories(task.folder);
  target::RemoteRequest request = RequestFor(task);
  if (!submitted.empty()) {
    request.stage = target::Stage::kSubmitted;
    request.run = submitted;
  }
  Recording recording = Visit(request);
  const std::vector<std::string>& troubles = recording.outcome.troubles;
  if (!troubles.empty() && troubles.front().starts_with(target::kLostConnection)) lost_ = true;

  if (const fs::path kept = target::KeptBuildBeside(request.output); fs::exists(kept)) {
    recording.kept_build = fs::path(task.folder) += ".build.wtape";
    fs::rename(kept, *recording.kept_build);
  }
  // A recorder that was killed as it began leaves no tape worth the name.
  bool has_tape = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(task.folder)) {
    if (entry.path().extension() != kTapeExtension) continue;
    if (entry.file_size() > kFileHeaderSize) {
      has_tape = true;
    } else {
      fs::remove(entry.path());
    }
  }
  if (has_tape) recording.tapes = TapesOfJob(task.folder);
  return recording;
} catch (const std::exception& error) {
  if (!submitted.empty()) tab_.LeaveOpen();
  return FailedRecording(error);
}

void Station::Run(const std::vector<Task>& tasks, bool alone) {
  // Slurm decides what runs when, and gives each job GPUs of its own. `jobs` then only limits how
  // many are being fetched.
  const bool slurm = site_.target.slurm.used;
  std::vector<std::string> submitted(tasks.size());
  if (slurm) Submit(tasks, submitted);
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers(
      std::min<std::size_t>(alone && !slurm ? 1 : site_.jobs, tasks.size()));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (std::size_t i = 0; (i = next++) < tasks.size();) {
        tasks[i].done(Record(tasks[i], submitted[i]));
      }
    });
  }
}

}  // namespace warptape::cli::nightly

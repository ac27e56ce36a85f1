// Submitting a job, and being one.
#include <fcntl.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "recorder/target/channel.h"
#include "recorder/target/runner/slurm.h"
#include "recorder/target/runner/supervisor.h"
#include "recorder/target/subprocess.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

// Slurm's default MaxArraySize is 1001.
constexpr std::size_t kLargestArray = 1000;

// The user's own options come later, and so override these.
std::vector<std::string> OptionsFor(const Job& job) {
  const SlurmRequest& slurm = job.slurm;
  std::vector<std::string> options = {"--job-name=warptape",
                                      fmt::format("--ntasks={}", slurm.ranks)};
  const bool names_gpus = std::ranges::any_of(slurm.sbatch, [](const std::string& option) {
    return option.starts_with("--gres=gpu") || option.starts_with("--gpus") ||
           option.starts_with("-G");
  });
  if (slurm.gpus != 0 && !names_gpus) {
    // Every cluster takes the first form, but it counts for each node.
    options.push_back(
        fmt::format("{}{}", slurm.ranks == 1 ? "--gres=gpu:" : "--gpus-per-task=", slurm.gpus));
  }
  if (job.time_limit > 0) {
    // Our own limit comes first, since it leaves a whole tape.
    const double seconds = job.time_limit * (job.build.empty() ? 1 : 2);
    options.push_back(fmt::format("--time={:.0f}", std::ceil(seconds / 60) + 1));
  }
  options.insert(options.end(), slurm.sbatch.begin(), slurm.sbatch.end());
  return options;
}

void Store(const Spool& spool, const Job& job) {
  spool.Create();
  const Stream file = Stream::OpenToAppend(spool / "job");
  Channel channel(file, file, "the spool");
  channel.Send(spool.open());
  channel.Send(job);
  ReserveOutcome(Stream::OpenToAppend(spool / "ended"));
}

// Leaves each run its job's id, or else gives the outcome that they all have.
Outcome Submit(const std::vector<std::string>& options, std::span<const Spool> runs) try {
  const fs::path root = fs::absolute(runs.front().root());
  std::string script =
      fmt::format("#!/bin/sh\ncd {}\nexec {} runner {}", QuoteForShell(fs::current_path().string()),
                  QuoteForShell(RunningExecutable().string()), QuoteForShell(root.string()));
  for (const Spool& run : runs) script += " " + run.open().run;
  fs::create_directories(root / "slurm");
  std::vector<std::string> command = {"sbatch"};
  command.insert(command.end(), options.begin(), options.end());
  // A job that began anew would find half a tape. The log's name is relative because it is a
  // pattern, which the folder's name could spoil.
  command.insert(command.end(),
                 {"--parsable", "--no-requeue", fmt::format("--array=0-{}", runs.size() - 1),
                  "--chdir=" + (root / "slurm").string(), "--output=%A_%a.log"});
  const Finished sbatch = RunToEnd(command, script + "\n");
  // Its last line is "ID" or "ID;CLUSTER".
  std::string line = sbatch.output.substr(0, sbatch.output.find_last_not_of('\n') + 1);
  line.erase(0, line.rfind('\n') + 1);
  const std::size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
  if (sbatch.status != 0 || digits == 0) {
    return {.troubles = {"Slurm refused the job: " + sbatch.errors}};
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::string id = fmt::format("{}_{}", line.substr(0, digits), i);
    ReplaceText(runs[i] / "slurm-id", id + line.substr(digits));
    Stream::OpenToAppend(runs[i] / kErrorsFile)
        .Write(AsBytes(fmt::format("warptape: submitted Slurm job {}\n", id)));
  }
  return {};
} catch (const std::exception& error) {
  return {.troubles = {fmt::format("cannot submit to Slurm: {}", error.what())}};
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr)
    throw Error(ErrorKind::kUsage, "this is not a Slurm job: {} is unset", name);
  return value;
}

volatile std::sig_atomic_t asked_to_end = 0;

}  // namespace

void SubmitToSlurm(const Spool& spool, const Job& job) {
  const Stream begun = spool.Begin();
  Store(spool, job);
  WriteOutcome(begun, Submit(OptionsFor(job), {&spool, 1}));
}

void SubmitArray(const Spool& spool, const Array& array) {
  const Stream begun = spool.Begin();
  std::map<std::vector<std::string>, std::vector<Spool>> alike;
  for (std::size_t i = 0; i < array.runs.size(); ++i) {
    const Spool run(spool.root(), {.run = array.runs[i], .workspace = spool.open().workspace});
    Store(run, array.jobs.at(i));
    alike[OptionsFor(array.jobs[i])].push_back(run);
  }
  for (const auto& [options, runs] : alike) {
    for (std::span rest(runs); !rest.empty();) {
      const std::span part = rest.first(std::min(rest.size(), kLargestArray));
      const Outcome outcome = Submit(options, part);
      for (const Spool& run : part) WriteOutcome(run.Begin(), outcome);
      rest = rest.subspan(part.size());
    }
  }
  WriteOutcome(begun, {});
}

int RunSlurmTask(const fs::path& root, const std::vector<std::string>& runs) {
  SurviveBrokenPipes();
  // Slurm signals the program too. We stay until its tape is finished.
  std::signal(SIGTERM, [](int) { asked_to_end = 1; });
  const Open bare{.run = runs.at(std::stoul(Variable("SLURM_ARRAY_TASK_ID")))};
  const Stream file = Stream::OpenToRead(Spool(root, bare) / "job");
  Channel channel(file, file, "the spool");
  const Spool spool(root, channel.Expect<Open>());
  const Job job = channel.Expect<Job>();
  ReplaceText(spool / "running", "");
  Outcome outcome = Supervise(spool, job);
  if (asked_to_end != 0 && outcome.status == 0) outcome.status = 128 + SIGTERM;
  WriteOutcome(Stream::Open(spool / "ended", O_WRONLY), outcome);
  return outcome.status;
}

void SignalRanks(int signal) {
  // SLURM_JOB_ID can stand for the whole array. The batch script's own processes are left out.
  std::ignore = RunToEnd(
      {"scancel", fmt::format("--signal={}", signal),
       fmt::format("{}_{}", Variable("SLURM_ARRAY_JOB_ID"), Variable("SLURM_ARRAY_TASK_ID"))});
}

}  // namespace warptape::target

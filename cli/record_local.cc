#include "cli/record_local.h"

#include <csignal>

#include "cli/print.h"

#ifdef WARPTAPE_RECORDER
#include "cli/record_notices.h"
#include "cli/replay/for_record.h"
#include "inspect/check/nan_watch.h"
#include "recorder/collector/attach.h"
#include "recorder/collector/host_breakpoints.h"
#include "recorder/collector/record.h"
#endif

namespace warptape::cli {

#ifdef WARPTAPE_RECORDER

std::filesystem::path AgentLibrary() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" /
         "libwarptape-agent.so";
}

int RecordLocally(const Choices& choices, const RecordRequest& request) {
  namespace fs = std::filesystem;
  const fs::path here = fs::current_path();
  collector::Options options{
      .choices = choices,
      .output = request.folder.empty() ? request.output : here / request.output,
      .output_is_pattern = true,
      .overwrite = request.overwrite,
      .program = request.program,
      .environment = request.environment,
      .relayed_to = request.relayed_to,
      .agent = AgentLibrary(),
      .new_nan_test = [] { return NanWatch(); },
      .on_cost = [&](const collector::Cost& cost,
                     std::uint64_t limit) { NoteCost(choices, cost, limit); },
      .on_size_limit = NoteSizeLimit,
      .sanitize = FindFaults};
  if (!request.folder.empty()) {
    std::error_code error;
    fs::current_path(request.folder, error);
    if (error)
      throw Error(ErrorKind::kUsage, "cannot enter {}: {}", request.folder, error.message());
    options.environment.insert(options.environment.begin(), "PWD=" + fs::current_path().string());
  }
  collector::PlaceBreakpoints(options);
  const collector::Outcome outcome =
      choices.attach != 0 ? collector::Attach(options, static_cast<pid_t>(choices.attach))
                          : collector::Record(options);
  // The status is the program's, whatever has become of our own output.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  for (const std::string& problem : outcome.problems) Note(problem);
  bool ended = false;
  for (const collector::TapeOutcome& tape : outcome.tapes) {
    if (tape.finding) NoteFinding(tape);
    if (tape.has_fatal_stop) NoteFatalStop(tape);
    ended |= tape.finding.has_value();
    if (tape.counts.operations == 0) continue;
    request.sources.AddTo(tape.path);
    // Over SSH the tape's folder is a spool that means nothing to the user.
    Note(fmt::format(
        "{}: {} launches, {} stops, {}{}", tape.path.filename().string(), tape.counts.launches,
        tape.counts.stops, FormatSize(tape.size),
        tape.gaps == 0 ? "" : fmt::format("; 'warptape info' lists its gaps ({})", tape.gaps)));
  }
  if (ended) return kExitIncomplete;
  return outcome.status == 0 && !outcome.problems.empty() ? kExitIncomplete : outcome.status;
}

#else

int RecordLocally(const Choices& /*choices*/, const RecordRequest& /*request*/) {
  throw Error(ErrorKind::kUsage, "this build records only on a Linux machine, named by --target");
}

#endif

}  // namespace warptape::cli

#include <algorithm>
#include <memory>

#include "cli/command.h"
#include "cli/on_target.h"
#include "cli/record_breakpoints.h"
#include "cli/replay/replayer.h"
#include "cli/replay_request.h"
#include "formats/path.h"

namespace warptape::cli {
namespace {

// An option that is ignored would let the user think that it had worked.
void CheckRequest(const ReplayRequest& request) {
  const auto refuse = [](std::string_view text) { throw Error(ErrorKind::kUsage, "{}", text); };
  const bool sanitizes = request.memcheck || request.racecheck;
  const bool special = request.poison || sanitizes || request.debug;
  const bool repeats = request.repeat || request.each;
  if (std::ranges::count(std::array{request.poison, sanitizes, request.debug, repeats}, true) > 1) {
    refuse("give only one of --repeat or --each, --poison, --memcheck or --racecheck, and --debug");
  }
  if (special && request.is_range())
    refuse("--poison, --memcheck, --racecheck and --debug take a single stop");
  if (request.output && (special || request.each || (request.repeat && request.is_range()))) {
    refuse("-o keeps the tape of a plain replay, or of one stop's --repeat");
  }
  const Rule& tolerance = request.tolerance;
  if ((tolerance.atol || tolerance.rtol || tolerance.ulps) && (special || repeats)) {
    refuse("--atol, --rtol and --ulps are for a plain replay");
  }
  if (request.poison && request.code_from)
    refuse("--poison runs the recorded code, so it takes no --code-from");
  if (request.breakpoint) {
    if (special || repeats || request.is_range()) refuse("--break takes a single stop, run once");
    if (BreakpointAt(*request.breakpoint).on_host) refuse("a replay runs none of the host's code");
  }
  if (request.debug && request.json) refuse("--debug is interactive, so it takes no --json");
  if (request.repeat && *request.repeat < 2) refuse("--repeat needs at least 2 runs to compare");
}

// The files keep their own names there, which the report then uses.
RemoteCommand OnTarget(const ReplayRequest& request) {
  RemoteCommand command{.arguments = {"replay", "--stop=" + request.stops},
                        .overwrite = Overwrite{request.force}};
  const auto send = [&](const std::string& path, auto& files) {
    std::string name = PathOf(path).filename().string();
    while (name.empty() || name.starts_with('-') || command.inputs.contains(name))
      name.insert(0, "_");
    files[name] = PathOf(path);
    return name;
  };
  const auto value = [&](std::string_view option, const auto& given) {
    if (given) command.arguments.push_back(fmt::format("{}={}", option, *given));
  };
  command.arguments.push_back(send(request.tape, command.inputs));
  if (request.code_from)
    command.arguments.push_back("--code-from=" + send(*request.code_from, command.inputs));
  if (request.output)
    command.arguments.push_back("--output=" + send(*request.output, command.outputs));
  value("--break", request.breakpoint);
  value("--repeat", request.repeat);
  value("--timeout", request.timeout);
  value("--atol", request.tolerance.atol);
  value("--rtol", request.tolerance.rtol);
  value("--ulps", request.tolerance.ulps);
  for (const auto& [flag, given] : {std::pair{"--each", request.each},
                                    {"--poison", request.poison},
                                    {"--memcheck", request.memcheck},
                                    {"--racecheck", request.racecheck},
                                    {"--debug", request.debug},
                                    {"--json", request.json}}) {
    if (given) command.arguments.emplace_back(flag);
  }
  return command;
}

int RunReplay(const ReplayRequest& request, const TargetOptions& remote) {
  CheckRequest(request);
  if (!remote.target.empty()) return RunOnTarget(remote, OnTarget(request));
#ifdef WARPTAPE_RECORDER
  return ReplayHere(request);
#else
  throw Error(ErrorKind::kUsage, "this build replays only on a Linux machine, named by --target");
#endif
}

}  // namespace

Run Replay(Options options) {
  const auto request = std::make_shared<ReplayRequest>();
  options.Required("TAPE", request->tape, "A .wtape file, recorded at --level full");
  options.Required("--stop N", request->stops,
                   "A stop N, or a range N..M with its copies; -1 is the last");
  options.Add("--code-from FILE", request->code_from,
              "Run the kernel of another tape, cubin or executable");
  options.Add("--repeat", request->repeat, "Run it that often, and say how much the result varies");
  options.Flag("--each", request->each,
               "Run each launch of a range alone, from its recorded state");
  options.Flag("--poison", request->poison,
               "Say whether the result depends on memory that nothing wrote");
  options.Flag("--memcheck", request->memcheck, "Check its memory accesses with compute-sanitizer");
  options.Flag("--racecheck", request->racecheck,
               "Check its use of shared memory with compute-sanitizer");
  options.Add("--break LOCATION", request->breakpoint,
              "Show the first thread to reach that location");
  options.Flag("--debug", request->debug, "Open cuda-gdb, stopped at the kernel's entry");
  options.Tolerance(request->tolerance);
  options.Add("--timeout", request->timeout,
              "The seconds that one launch may take; 0 for no limit");
  options.Add("-o,--output TAPE", request->output, "Keep the replay's own tape");
  options.Force(request->force);
  options.Json(request->json);
  const auto remote = std::make_shared<TargetOptions>();
  AddTargetOptions(options, *remote);
  return [request, remote] { return RunReplay(*request, *remote); };
}

Command AddReplayer(CLI::App& app) {
  CLI::App* options = app.add_subcommand("replayer")->group("");
#ifdef WARPTAPE_RECORDER
  return {.options = options, .run = Replayer(Options(*options))};
#else
  return {.options = options, .run = [] { return kExitTrouble; }};
#endif
}

}  // namespace warptape::cli

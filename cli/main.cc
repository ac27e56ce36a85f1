#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <sstream>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/damage.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/usage.h"
#include "formats/error.h"
#include "formats/portable_errors.h"

namespace warptape::cli {
namespace {

std::vector<Command> AddCommands(CLI::App& app) {
  const auto add = [&](const char* name, Run (*declare)(Options), const char* help) -> Command {
    CLI::App* options = app.add_subcommand(name, help);
    return {.options = options, .run = declare(Options(*options))};
  };
  Command probe = add("probe", Probe, "The tiny CUDA program that doctor runs");
  probe.options->group("");
  return {AddRecord(app),
          add("info", Info, "Say what ran, where, how it ended, and what the tape lacks"),
          add("list", List, "List a tape's stops"),
          add("show", Show, "Show a stop, or the values in a buffer"),
          add("diff", Diff, "Find where two runs first diverge, and why"),
          add("check", Check, "Find NaNs, unordered access and use after free in one run"),
          add("replay", Replay, "Run a recorded launch again, alone, and compare the result"),
          add("view", View, "Open a tape, or the diff of two, in the browser"),
          add("dap", Dap, "Let an editor step through a tape, by the Debug Adapter Protocol"),
          add("export", Export, "Write a buffer, code, a Perfetto trace or a reproducer"),
          add("import", Import, "Make a tape from a CUDA core dump or a .npy file"),
          add("verify", Verify, "Check every checksum and fingerprint of a tape"),
          add("doctor", Doctor, "Try whether a machine can record, break and replay"),
          probe,
          AddManual(app),
          AddComplete(app),
          add("nightly", Nightly, "Record a suite of cases, and compare each with its baseline"),
          add("archive", ManageArchive, "Keep many tapes in a folder, where they share chunks"),
          AddReplayer(app),
          AddRunner(app)};
}

int Fail(const std::exception& error, int trouble) {
  // A message may quote a tape, and may have several lines.
  std::istringstream message(std::string("warptape: ") + error.what());
  for (std::string line; std::getline(message, line);) PrintLine(stderr, line);
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours != nullptr && ours->kind() == ErrorKind::kNoSuchProgram) return 127;
  if (ours != nullptr && ours->kind() == ErrorKind::kCannotExecute) return 126;
  return trouble;
}

int Main(std::vector<std::string> arguments) {
  CLI::App app("Records a CUDA program's device state on a tape; inspects and diffs tapes.",
               "warptape");
  app.set_version_flag("--version", "warptape " WARPTAPE_VERSION);
  app.require_subcommand(1);
  UsePlainHelp(app);
  const std::vector<Command> commands = AddCommands(app);
  // Set only now, since commands would inherit it.
  app.footer("'warptape help COMMAND' gives a command's options.");
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(std::ranges::find(arguments, "--"), arguments.end());
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  const auto command = std::ranges::find_if(commands, [&](const Command& candidate) {
    return !arguments.empty() && candidate.options->get_name() == arguments.front();
  });
  const bool known = command != commands.end();

  // CLI11 rewrites what it parses, `[1,2]` for one, so it never sees the program's arguments.
  const auto dashes = std::ranges::find(arguments, "--");
  if (known && command->program != nullptr && dashes != arguments.end()) {
    command->program->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  try {
    ParseArguments(app, arguments);
    if (!known) throw Error(ErrorKind::kUsage, "the command must come first");
    const int status = WithPortableErrors(command->run);
    if (std::fflush(stdout) != 0) throw SystemError("cannot write the output");
    if (status == 0 && met_damage) {
      throw Error(ErrorKind::kDamaged, "this answer is from the parts that are intact");
    }
    return status;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const std::exception& error) {
    // Any other status would mark the commit as bad.
    if (std::ranges::count(arguments, "--bisect") != 0) return Fail(error, kExitUntestable);
    return Fail(error, known ? command->trouble : kExitTrouble);
  }
}

}  // namespace
}  // namespace warptape::cli

#ifdef _WIN32
// The narrow entry point loses what the code page cannot spell.
int wmain(int argc, wchar_t** argv) {
  // Reports are the same bytes on every system.
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  std::vector<std::string> arguments;
  for (int i = 1; i < argc; ++i) arguments.push_back(std::filesystem::path(argv[i]).string());
  return warptape::cli::Main(arguments);
}
#else
// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in our own option tables can throw.
int main(int argc, char** argv) { return warptape::cli::Main({argv + 1, argv + argc}); }
#endif

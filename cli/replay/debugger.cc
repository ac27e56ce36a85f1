// --debug: the user's own cuda-gdb session on the replayer.
#include <sys/wait.h>

#include "cli/options.h"
#include "cli/replay/job.h"
#include "recorder/collector/toolkit.h"

namespace warptape::cli {
namespace {

// cuda-gdb looks there by a file's last name, for sources that this machine does not have.
void WriteSources(const Tape& tape, const TemporaryFolder& folder) {
  for (const auto& [id, source] : tape.definitions().sources) {
    const std::filesystem::path path =
        folder / std::filesystem::path(source.getPath().cStr()).filename();
    Bytes text;
    if (std::filesystem::exists(path) || tape.Read(source.getText(), text)) continue;
    File::Create(path, Overwrite::kNo).Append(text);
  }
}

// Without randomisation, the driver would take the recorded addresses for itself.
std::string StartScript() {
  return fmt::format(R"(set disable-randomization off
set print thread-events off
set cuda break_on_launch application
set environment {0} 1
set $starts = 0
set $_exitcode = {1}
while !$_isvoid($_exitcode) && $_exitcode == {1} && $starts++ < {2}
  set $_exitcode = 0
  run
end
if $starts > {2}
  echo warptape: some of the recorded addresses are taken on this machine\n
end
)",
                     replay::kRestartVariable, replay::kExitToRestart, replay::kMostStarts);
}

}  // namespace

int ReplayInDebugger(const ReplayJob& job) {
  std::ignore = job.OnlyLaunch();
  const TemporaryFolder sources;
  WriteSources(job.tape, sources);
  Spawn spawn{.program = collector::FindCudaGdb(Environment::Ours()),
              .arguments = {"cuda-gdb", "--quiet", "--directory", sources.path()},
              .environment = Environment::Ours()};
  const TemporaryFolder own;
  File::Create(own / "start", Overwrite::kNo).Append(AsBytes(std::string_view(StartScript())));
  spawn.arguments.insert(spawn.arguments.end(), {"-x", own / "start"});
  spawn.arguments.emplace_back("--args");
  std::ranges::move(ReplayerCommand(job.tape.name(), job.Alone(job.steps), 0),
                    std::back_inserter(spawn.arguments));
  // Ctrl-C is for the debugger.
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  pthread_sigmask(SIG_BLOCK, &interrupt, &spawn.blocked_signals);
  int status = 0;
  waitpid(spawn.Start(), &status, 0);
  if (status != 0) throw Error(ErrorKind::kSystem, "cuda-gdb ended badly");
  return 0;
}

}  // namespace warptape::cli

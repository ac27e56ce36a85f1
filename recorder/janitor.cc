#include "recorder/janitor.h"

#include <sys/wait.h>

#include "formats/error.h"
#include "recorder/process.h"

namespace warptape {

Janitor::Janitor(std::string_view script, const std::vector<std::string>& words) {
  auto [ours, theirs] = SocketPair();
  lifeline_ = std::move(ours);
  Spawn spawn{.program = "/bin/sh",
              .arguments = {"sh", "-c", fmt::format("read -r _; {}", script), "warptape-janitor"},
              .environment = Environment::Ours(),
              .streams = theirs.get()};
  spawn.arguments.insert(spawn.arguments.end(), words.begin(), words.end());
  // Nobody reads its complaints, and what ends a whole job should not end it first.
  for (const int number : {SIGPIPE, SIGHUP, SIGTERM}) sigaddset(&spawn.blocked_signals, number);
  shell_ = spawn.Start();
}

Janitor::~Janitor() {
  kill(shell_, SIGKILL);
  waitpid(shell_, nullptr, 0);
}

}  // namespace warptape

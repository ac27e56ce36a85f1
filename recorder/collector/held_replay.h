// A replay of one launch that waits for cuda-gdb, and lends its memory to the collector.
//
// Recording the replayer like any program was rejected: each replay would store all live memory
// again. This way only what the launch has changed is read, straight into the original tape.
#pragma once

#include <filesystem>
#include <string>

#include "recorder/collector/halt_memory.h"
#include "recorder/janitor.h"
#include "recorder/local_socket.h"
#include "recorder/process.h"

namespace warptape::collector {

// The replay's end, once `warptape replayer --held-by` has restored the state. Returns when the
// debugger is attached. The replayer then launches, and exits with 0 if it gets the recorded
// result.
void OfferReplay(const std::string& socket, const MemoryAccess& access);
// In place of the socket, for a replayer that the debugger has started itself.
inline constexpr std::string_view kNobody = "-";

class HeldReplay {
 public:
  // Throws, with the replayer's reason, unless it leaves the replay halted before its launch.
  HeldReplay(const std::filesystem::path& tape, OperationId operation, Environment environment,
             const debugger::GdbProgram& gdb);

  [[nodiscard]] debugger::Gdb& gdb() { return gdb_; }
  [[nodiscard]] MemoryAccess& access() { return access_; }
  // Once gdb has let go: waits for its end, and says whether its result is the recorded one.
  [[nodiscard]] bool Matched();

 private:
  // It ends when this is destroyed, or the collector is killed.
  struct Child {
    explicit Child(const Spawn& spawn);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();
    bool HasEnded();

    const pid_t id;
    int status = -1;
    const Janitor janitor{R"(kill -s KILL "$1")", {std::to_string(id)}};
  };

  template <typename Done>
  void WaitUntil(const Done& done);
  [[nodiscard]] std::string LastWords() const;

  const debugger::GdbProgram program_;
  const Descriptor output_;
  const std::string socket_name_;
  const Descriptor listener_ = Listen(socket_name_);
  MemoryAccess access_;
  debugger::Remains remains_;
  Child child_;
  debugger::Gdb gdb_;  // It goes first, since the child cannot be waited for while it is traced.
};

}  // namespace warptape::collector

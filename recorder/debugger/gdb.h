// A conversation with cuda-gdb. The transport is apart, so that tests can replay a real one.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "recorder/debugger/mi.h"
#include "recorder/debugger/remains.h"

namespace warptape::debugger {

// How to take gdb's silence while its process runs.
struct Wait {
  bool endless = false;                              // That time does not count against gdb.
  std::function<void(pid_t process)> while_running;  // Called often, where it is set.
};

class Transport {
 public:
  virtual ~Transport() = default;
  virtual void WriteLine(const std::string& line) = 0;
  // Throws where gdb has gone, or has said nothing for too long.
  virtual std::string ReadLine(const Wait& wait) = 0;
};

struct GdbProgram {
  std::filesystem::path path;
  std::chrono::duration<double> timeout{};
  std::function<bool()> interrupted;  // Ends any wait, where it is set.
};

// Ends gdb when it is destroyed. `debugged` is the process that it is to attach to, if any.
[[nodiscard]] std::unique_ptr<Transport> StartGdb(const GdbProgram& program, pid_t debugged = 0,
                                                  Remains* remains = nullptr);

class Gdb {
 public:
  explicit Gdb(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}

  // Sets it up for scripts. Attach does this too, and leaves the process halted.
  void Configure();
  void Attach(pid_t process);

  // The result's name is "error" where gdb refused.
  MiValue Try(const std::string& command);
  // Throws gdb's own message where it refused.
  MiValue Run(const std::string& command);
  // The same as Try, for a command as a person would type it.
  MiValue Console(const std::string& command);
  // Nothing where it has no value.
  std::optional<std::string> Evaluate(const std::string& expression);
  // The next stop of the program, which may have come already.
  MiValue WaitForStop(const Wait& wait = {});

  // What gdb has printed since the last command, and what it has complained of.
  [[nodiscard]] const std::string& printed() const { return printed_; }
  [[nodiscard]] const std::string& complaints() const { return complaints_; }

 private:
  std::optional<MiRecord> Next(const Wait& wait);

  std::unique_ptr<Transport> transport_;
  std::uint64_t token_ = 0;
  std::optional<MiValue> stop_;
  std::string printed_;
  std::string complaints_;
};

}  // namespace warptape::debugger

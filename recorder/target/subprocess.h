// A child process whose standard streams are pipes. Boost.Process is slow to compile, so it stays
// behind this header.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "recorder/target/stream.h"

namespace warptape::target {

struct SpawnOptions {
  // The child writes straight to our standard error, and `errors` stays closed.
  bool shares_errors = false;
  // Ctrl-C on our terminal does not stop the child, though it can still prompt there.
  bool outlives_interrupt = false;
  // The child leads a new process group.
  bool leads_group = false;
  // Runs in the child, just before the program does. Not on Windows.
  std::function<void()> in_child;
};

class Subprocess {
 public:
  // A program's name without a folder is looked up on the PATH.
  explicit Subprocess(const std::vector<std::string>& command, const SpawnOptions& options = {});
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  // Kills the child if it still runs.
  ~Subprocess();

  [[nodiscard]] int id() const;
  // The exit status as a shell gives it, or nothing while the child runs.
  [[nodiscard]] std::optional<int> Poll();
  int Wait();
  // After either has given a status: the signal that ended the child, or 0.
  [[nodiscard]] int signal() const;
  // Asks the child to end. Any thread may call this until `Poll` or `Wait` has given a status.
  void Terminate() const;

  Stream input;
  Stream output;
  Stream errors;

 private:
  struct Child;
  std::unique_ptr<Child> child_;
};

// What a command prints on standard output, or nothing if it fails. Its errors are dropped.
[[nodiscard]] std::optional<std::string> OutputOf(const std::vector<std::string>& command);

struct Finished {
  int status = 0;
  std::string output;
  std::string errors;
};

// `input` must fit in a pipe, unless the command reads it all before it prints.
[[nodiscard]] Finished RunToEnd(const std::vector<std::string>& command,
                                std::string_view input = {});

// One word for a POSIX shell.
[[nodiscard]] std::string QuoteForShell(std::string_view text);

[[nodiscard]] std::filesystem::path RunningExecutable();

}  // namespace warptape::target

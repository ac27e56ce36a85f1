// Starts and awaits a program on this machine, with nothing between it and its arguments.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warptape {

// NAME=value entries.
class Environment {
 public:
  [[nodiscard]] static Environment Ours();
  // As that process started; empty where it cannot be read.
  [[nodiscard]] static Environment Of(pid_t process);

  [[nodiscard]] std::optional<std::string> Get(std::string_view name) const;
  void Set(std::string_view name, std::string_view value);

  std::vector<std::string> entries;
};

// Finds a program as a shell would. Throws kNoSuchProgram or kCannotExecute.
[[nodiscard]] std::filesystem::path FindProgram(const std::string& name, const Environment& where);

struct Spawn {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  Environment environment;
  sigset_t blocked_signals{};
  // Where this is a descriptor, it becomes all three standard streams, and the program gets a
  // process group of its own, out of the terminal's reach. Otherwise it inherits ours.
  int streams = -1;

  [[nodiscard]] pid_t Start() const;
};

}  // namespace warptape

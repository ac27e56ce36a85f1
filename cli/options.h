// The options of the commands that read tapes. Each lives in the file of its name.
//
// They declare their options through this class, which keeps CLI11's headers, the larger part of a
// command's compile time, in one file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own.
class App;
}

namespace warptape {
struct ArrayRequest;
struct Rule;
}  // namespace warptape

namespace warptape::cli {

// A name without dashes is a positional argument. One that takes text ends with what the help
// should call that, as in "--html FILE". Values must outlive the parsing.
class Options {
 public:
  explicit Options(CLI::App& command) : command_(&command) {}

  void Flag(const std::string& name, bool& value, const std::string& help);
  void Required(const std::string& name, std::string& value, const std::string& help);
  void Add(const std::string& name, std::optional<std::string>& value, const std::string& help);
  void Add(const std::string& name, std::optional<std::int64_t>& value, const std::string& help);
  // A repeatable option, or all the remaining positional arguments.
  void Add(const std::string& name, std::vector<std::string>& values, const std::string& help);
  // These two refuse negative numbers.
  void Add(const std::string& name, std::optional<std::uint64_t>& value, const std::string& help);
  void Add(const std::string& name, std::optional<double>& value, const std::string& help);

  void Json(bool& value) { Flag("--json", value, "Print the report as JSON"); }
  void Force(bool& value) { Flag("--force", value, "Overwrite an existing file"); }
  void Stop(std::optional<std::int64_t>& value) {
    Add("--stop", value, "The stop's number; -1 is the last");
  }
  // --rtol, --atol and --ulps.
  void Tolerance(Rule& rule);
  // --as, --offset, --count and --shape.
  void Elements(ArrayRequest& request);

  // A command below this one, of which the user must choose one. `chosen` tells which.
  [[nodiscard]] Options Subcommand(const std::string& name, const std::string& help);
  [[nodiscard]] bool chosen() const;
  [[nodiscard]] CLI::App& app() const { return *command_; }

 private:
  CLI::App* command_;
};

inline constexpr const char* kBufferHelp =
    "argN, a global's name, a buffer's number, a device address, 'shared' or 'local'";

inline constexpr int kExitFound = 1;
inline constexpr int kExitTrouble = 2;
inline constexpr int kExitUnsettled = 3;
// What `git bisect run` takes for a commit that cannot be tested.
inline constexpr int kExitUntestable = 125;

// Runs a command, and gives its exit status.
using Run = std::function<int()>;

// For a command that takes only a tape and --json, and fails only by throwing.
[[nodiscard]] Run ReportOnTape(Options options, void (*report)(const std::string& tape, bool json));

// Each declares its options, and returns what runs it.
Run Info(Options options);
Run List(Options options);
Run Show(Options options);
Run Diff(Options options);
Run Check(Options options);
Run Export(Options options);
Run Import(Options options);
Run Replay(Options options);
Run Verify(Options options);
Run View(Options options);
Run Dap(Options options);
Run Doctor(Options options);
Run Probe(Options options);  // In doctor.cc.
Run Nightly(Options options);
Run ManageArchive(Options options);

}  // namespace warptape::cli

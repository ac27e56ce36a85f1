// The command line's own definitions as plain data, so that the help, the manual and the
// completions cannot drift from what is parsed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own.
class App;
}

namespace warptape::cli {

struct OptionUsage {
  // "-o" and "--output", or for a positional argument, "TAPE".
  std::vector<std::string> names;
  bool positional = false;
  bool required = false;
  bool repeatable = false;
  // What stands for its value, such as "FILE". Empty for a flag and a positional argument.
  std::string value;
  std::vector<std::string> choices;
  std::string default_value;
  std::string help;
  std::string group;

  // Its choices, as in "all|reachable", or else `value`.
  [[nodiscard]] std::string ValueText() const;
  // With the default, and whether it can be repeated.
  [[nodiscard]] std::string HelpText() const;
};

struct Usage {
  std::string name;
  std::string summary;
  // Only where the options do not tell it.
  std::string synopsis;
  std::string notes;
  std::vector<OptionUsage> options;
  std::vector<Usage> commands;
};

// Without the hidden commands and options.
[[nodiscard]] Usage UsageOf(const CLI::App& app);

// Has --help give only what a user types, without CLI11's types and dependencies. Commands that are
// added afterwards follow suit.
void UsePlainHelp(CLI::App& app);

// Parses a command line without the program's name. A mistake is an Error that says what to do.
void ParseArguments(CLI::App& app, const std::vector<std::string>& arguments);

// What is wrong with a command line of which the command did not expect those words, if that shows.
[[nodiscard]] std::optional<std::string> Mistake(const Usage& usage,
                                                 const std::vector<std::string>& unexpected,
                                                 std::string_view last_word);

// A page for `usage`, and one for each command under it.
struct ManPage {
  std::string file;
  std::string text;
};
[[nodiscard]] std::vector<ManPage> ManPages(const Usage& usage);

// What the last of `words`, a command line without the program's name, could become: each word with
// its help after a tab. Nothing, where the shell should offer files.
[[nodiscard]] std::vector<std::string> Completions(const Usage& usage,
                                                   const std::vector<std::string>& words);

}  // namespace warptape::cli

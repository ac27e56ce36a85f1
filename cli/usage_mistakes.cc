#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "cli/usage.h"

namespace warptape::cli {
namespace {

// How many letters must be added, dropped or replaced to make one word the other.
std::size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

// " Did you mean 'diff'?", or nothing if no name is like `word`.
std::string DidYouMean(std::string_view word, const std::vector<std::string>& names) {
  const auto distance = [&](std::string_view name) {
    return word.size() > 3 && name.starts_with(word) ? 1 : EditDistance(word, name);
  };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  // Any two very short words are alike.
  const std::size_t most = std::min<std::size_t>(2, (word.size() - 1) / 2);
  if (nearest == names.end() || distance(*nearest) > most) return "";
  return fmt::format(" Did you mean '{}'?", *nearest);
}

}  // namespace

std::optional<std::string> Mistake(const Usage& usage, const std::vector<std::string>& unexpected,
                                   std::string_view last_word) {
  std::vector<std::string> commands;
  for (const Usage& inner : usage.commands) commands.push_back(inner.name);
  std::vector<std::string> options;
  std::optional<std::string> lacks_value;
  for (const OptionUsage& option : usage.options) {
    if (option.positional) continue;
    options.insert(options.end(), option.names.begin(), option.names.end());
    if (!option.value.empty() && std::ranges::count(option.names, last_word) != 0) {
      lacks_value = fmt::format("{} needs a value.", last_word);
    }
  }

  if (unexpected.empty()) {
    if (commands.empty()) return lacks_value;
    return fmt::format("name a command: {}.", fmt::join(commands, ", "));
  }
  const std::string& word = unexpected.front();
  if (word.starts_with('-')) {
    const std::string name = word.substr(0, word.find('='));
    return fmt::format("{} has no option {}.{}", usage.name, name, DidYouMean(name, options));
  }
  if (!commands.empty()) {
    return fmt::format("'{}' is not a command.{}", word, DidYouMean(word, commands));
  }
  if (usage.synopsis.find(" -- ") != std::string::npos) {
    return fmt::format("'{}' is not an option. Put '--' before the program.", word);
  }
  return fmt::format("'{}' is one argument too many.", word);
}

}  // namespace warptape::cli

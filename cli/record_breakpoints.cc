#include "cli/record_breakpoints.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "formats/code_map.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

using Kind = Breakpoint::Kind;

constexpr std::array<std::string_view, 4> kThreads{"one", "warp", "block", "all"};
constexpr std::uint64_t kMostStops = 10'000;

bool HasControl(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' '; });
}

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix) || text.substr(prefix.size()).starts_with(':')) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// The last single colon, as opposed to C++'s two.
std::size_t FindLineColon(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  return colon != std::string_view::npos && colon > 0 && text[colon - 1] == ':'
             ? std::string_view::npos
             : colon;
}

std::string ParseLocation(std::string_view text, Breakpoint& out) {
  constexpr const char* kForms =
      "a location is FILE:LINE, FUNCTION, FUNCTION+OFFSET or entry:KERNEL";
  out.location = text = Trim(text);
  out.on_host = TakePrefix(text, "host:");
  std::size_t end = text.size();
  if (TakePrefix(text, "entry:")) {
    out.kind = Kind::kEntry;
  } else if (const std::size_t colon = FindLineColon(text); colon != std::string_view::npos) {
    out.kind = Kind::kLine;
    out.number = ParseNumber(Trim(text.substr(colon + 1))).value_or(0);
    if (out.number == 0 || out.number > UINT32_MAX)
      return "a line's number is 1 or more, as in heat.cu:42";
    end = colon;
  } else if (const std::size_t plus = text.rfind('+');
             plus != std::string_view::npos && !Contains(text, "operator")) {
    out.kind = Kind::kOffset;
    out.number = ParseNumber(Trim(text.substr(plus + 1))).value_or(1);
    if (out.number % kInstructionSize != 0)
      return "an offset is a multiple of 16, as in relax+0x1a0";
    end = plus;
  }
  out.name = Trim(text.substr(0, end));
  if (out.name.empty() || HasControl(out.location)) return kForms;
  if (out.kind == Kind::kLine) std::ranges::replace(out.name, '\\', '/');
  const auto first = static_cast<unsigned char>(out.name.front());
  if (out.kind == Kind::kFunction &&
      (std::isdigit(first) != 0 || first == '*' || Contains(out.name, "."))) {
    return kForms;
  }
  if (out.on_host && out.kind != Kind::kLine && out.kind != Kind::kFunction) {
    return "a location on the host is FILE:LINE or FUNCTION";
  }
  return "";
}

std::string CheckCommand(std::string_view command) {
  static constexpr std::array kResuming{
      "advance", "attach", "c", "cont", "continue", "detach", "fg",   "fin",   "finish", "jump",
      "k",       "kill",   "n", "next", "nexti",    "ni",     "q",    "quit",  "exit",   "r",
      "return",  "run",    "s", "si",   "signal",   "start",  "step", "stepi", "u",      "until"};
  static constexpr std::array kOpening{"commands", "define", "document", "if", "while", "pi"};
  command = Trim(command);
  const std::string_view word = command.substr(0, command.find(' '));
  if (word.empty() || HasControl(command)) return "a command is one line, and not empty";
  if (std::ranges::count(kResuming, word) != 0) {
    return "it would move or end the program. 'steps' records steps";
  }
  if (std::ranges::count(kOpening, word) != 0 || command == "python" || command == "py") {
    return "it would wait for more lines. Put it in a file, and 'source' that";
  }
  return "";
}

}  // namespace

std::string CheckExpression(std::string_view text) {
  text = Trim(text);
  if (text.empty() || HasControl(text)) return "an expression is one line, and not empty";
  std::string open;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const std::string_view before = text.substr(0, at);
    const std::string_view rest = text.substr(at);
    if (c == '"' || c == '\'') {
      for (++at; at < text.size() && text[at] != c; ++at) at += text[at] == '\\' ? 1 : 0;
      if (at >= text.size()) return "a quote is not closed";
    } else if (const std::size_t kind = std::string_view("([{").find(c);
               kind != std::string_view::npos) {
      open += ")]}"[kind];
    } else if (Contains(")]}", {&c, 1})) {
      if (!open.ends_with(c)) return fmt::format("a '{}' closes nothing", c);
      open.pop_back();
    } else if (rest.starts_with("==")) {
      ++at;
    } else if (c == '=' || rest.starts_with("++") || rest.starts_with("--")) {
      const bool compares = c == '=' && !before.empty() && Contains("!<>", before.substr(at - 1)) &&
                            !before.ends_with("<<") && !before.ends_with(">>");
      if (!compares) return "it would change a value of the program's. To compare, use ==";
    }
  }
  if (!open.empty()) return fmt::format("a '{}' is missing", open.back());
  if (Contains("+-*/%&|^!~<>=,?:.@", text.substr(text.size() - 1))) return "it ends in an operator";
  return "";
}

Breakpoint BreakpointAt(const std::string& location) {
  Breakpoint breakpoint;
  if (const std::string why = ParseLocation(location, breakpoint); !why.empty()) {
    throw Error(ErrorKind::kUsage, "{:?} is not a location: {}", location, why);
  }
  return breakpoint;
}

Breakpoint BreakpointIn(const TomlTable& table) {
  table.AllowOnly({"at", "condition", "kernel_name", "launch_skip", "launch_count", "hits",
                   "threads", "print", "steps", "commands"});
  const auto check = [&](std::string_view key, std::string_view text, const std::string& why) {
    if (!why.empty())
      throw table.Problem(key, fmt::format("'{}' will not do for '{}': {}", text, key, why));
  };
  const auto count = [&](std::string_view key, std::uint64_t least, std::uint64_t most,
                         std::uint64_t& value) {
    value = table.Count(key).value_or(value);
    if (value < least || value > most) {
      throw table.Problem(key,
                          fmt::format("'{}' must be from {} to {}", key, least, Grouped(most)));
    }
  };
  Breakpoint out{.source = table.Where()};
  const std::optional<std::string> location = table.String("at");
  if (!location)
    throw table.Problem("at", "a [[break]] table needs a location, such as at = \"heat.cu:42\"");
  check("at", *location, ParseLocation(*location, out));
  if (const std::optional<std::string> condition = table.String("condition")) {
    check("condition", *condition, CheckExpression(*condition));
    out.condition = Trim(*condition);
  }
  out.kernel_name = table.String("kernel_name").value_or("");
  check("kernel_name", out.kernel_name,
        HasControl(out.kernel_name) ? "it has a control character" : "");
  count("launch_skip", 0, INT64_MAX, out.launch_skip);
  count("launch_count", 1, kMostStops, out.launch_count);
  count("hits", 1, kMostStops, out.hits);
  count("steps", 0, kMostStops, out.steps);
  const std::string threads = table.String("threads").value_or("one");
  const auto* choice = std::ranges::find(kThreads, threads);
  check("threads", threads, choice == kThreads.end() ? "it is one, warp, block or all" : "");
  out.threads = static_cast<Breakpoint::Threads>(choice - kThreads.begin());
  out.expressions = table.Strings("print").value_or(std::vector<std::string>());
  for (const std::string& expression : out.expressions)
    check("print", expression, CheckExpression(expression));
  out.commands = table.Strings("commands").value_or(std::vector<std::string>());
  for (const std::string& command : out.commands) check("commands", command, CheckCommand(command));
  return out;
}

// A line for each field, since none holds a control character.
std::string Encode(const Breakpoint& breakpoint) {
  std::string source = breakpoint.source;
  std::ranges::replace(source, '\n', ' ');
  std::string text = fmt::format(
      "{}\n{}\n{}\n{}\n{} {} {} {} {} {}", breakpoint.location, source, breakpoint.condition,
      breakpoint.kernel_name, breakpoint.launch_skip, breakpoint.launch_count, breakpoint.hits,
      breakpoint.steps, static_cast<int>(breakpoint.threads), breakpoint.expressions.size());
  for (const auto* lines : {&breakpoint.expressions, &breakpoint.commands}) {
    for (const std::string& line : *lines) text += '\n' + line;
  }
  return text;
}

Breakpoint DecodeBreakpoint(const std::string& text) {
  constexpr std::size_t kFixedLines = 5;
  const std::vector<std::string_view> lines = Split(text, '\n');
  std::vector<std::uint64_t> numbers;
  for (const std::string_view word : Split(lines.size() >= kFixedLines ? lines[4] : "", ' ')) {
    if (const std::optional<std::uint64_t> number = ParseNumber(word)) numbers.push_back(*number);
  }
  if (numbers.size() != 6 || numbers[4] >= kThreads.size() ||
      numbers[5] > lines.size() - kFixedLines) {
    throw Error(ErrorKind::kUsage, "--break-table is for warptape's own use. Use --plan.");
  }
  Breakpoint out = BreakpointAt(std::string(lines[0]));
  out.source = lines[1];
  out.condition = lines[2];
  out.kernel_name = lines[3];
  std::tie(out.launch_skip, out.launch_count, out.hits, out.steps) =
      std::tie(numbers[0], numbers[1], numbers[2], numbers[3]);
  out.threads = static_cast<Breakpoint::Threads>(numbers[4]);
  const auto commands = lines.begin() + static_cast<std::ptrdiff_t>(kFixedLines + numbers[5]);
  out.expressions.assign(lines.begin() + kFixedLines, commands);
  out.commands.assign(commands, lines.end());
  return out;
}

}  // namespace warptape::cli

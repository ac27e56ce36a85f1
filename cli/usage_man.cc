#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "cli/usage.h"

namespace warptape::cli {
namespace {

constexpr std::string_view kExitStatus = R"(.SH EXIT STATUS
.TP
.B record
The program's own, or 128+N for signal N.
125 for warptape's own failure, a hang, or something asked for that is missing;
126 and 127 as a shell gives them.
.TP
.B diff, replay, check, nightly
0 same or clean, 1 different or found, 2 trouble, 3 not settled.
.TP
.B the others
0, or 2 for trouble.
)";

// Text that roff prints as it is, so that it can be pasted into a shell.
std::string Roff(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '.' && (out.empty() || out.back() == '\n')) out += R"(\&)";
    if (c == '-') {
      out += R"(\-)";
    } else if (c == '\\') {
      out += R"(\e)";
    } else if (c == '\'') {
      out += R"(\(aq)";
    } else {
      out += c;
    }
  }
  return out;
}

std::string Capitals(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

std::string SynopsisOf(const Usage& usage, const std::string& command) {
  if (!usage.synopsis.empty()) return usage.synopsis;
  std::string line = command + (usage.commands.empty() ? "" : " COMMAND") + " [OPTIONS]";
  for (const OptionUsage& option : usage.options) {
    const std::string& name = option.names.front();
    if (option.positional) {
      line += option.required ? " " + name : " [" + name + "]";
    } else if (option.required) {
      line += " " + name + " " + option.value;
    }
  }
  return line;
}

std::string EntryOf(const OptionUsage& option) {
  std::string head =
      fmt::format(R"(\fB{}\fR)", Roff(fmt::format("{}", fmt::join(option.names, ", "))));
  if (!option.value.empty()) head += fmt::format(R"( \fI{}\fR)", Roff(option.ValueText()));
  return fmt::format(".TP\n{}\n{}\n", head, Roff(option.HelpText()));
}

std::string OptionSections(const Usage& usage) {
  std::vector<std::pair<std::string, std::string>> sections{{"ARGUMENTS", ""}};
  for (const OptionUsage& option : usage.options) {
    const std::string title = option.positional ? "ARGUMENTS" : Capitals(option.group);
    auto section = std::ranges::find(sections, title, [](const auto& each) { return each.first; });
    if (section == sections.end()) section = sections.insert(section, {title, ""});
    section->second += EntryOf(option);
  }
  std::string text;
  for (const auto& [title, entries] : sections) {
    if (!entries.empty()) text += fmt::format(".SH {}\n{}", Roff(title), entries);
  }
  return text;
}

void AddPages(const Usage& usage, const std::string& command, std::vector<ManPage>& pages) {
  std::string title = command;
  std::ranges::replace(title, ' ', '-');
  std::string text = fmt::format(
      ".TH {} 1 \"\" \"warptape {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}\n",
      Roff(Capitals(title)), WARPTAPE_VERSION, Roff(title), Roff(usage.summary),
      Roff(SynopsisOf(usage, command)));
  if (!usage.commands.empty()) text += ".SH COMMANDS\n";
  for (const Usage& inner : usage.commands) {
    text +=
        fmt::format(".TP\n.BR {} (1)\n{}\n", Roff(title + "-" + inner.name), Roff(inner.summary));
    AddPages(inner, command + " " + inner.name, pages);
  }
  text += OptionSections(usage);
  if (!usage.notes.empty()) text += fmt::format(".SH NOTES\n{}\n", Roff(usage.notes));
  const bool top = command == usage.name;
  text +=
      fmt::format("{}.SH SEE ALSO\n{}The guides in share/doc/warptape/, under the same prefix.\n",
                  top ? kExitStatus : "", top ? "" : ".BR warptape (1).\n");
  pages.push_back({title + ".1", text});
}

}  // namespace

std::vector<ManPage> ManPages(const Usage& usage) {
  std::vector<ManPage> pages;
  AddPages(usage, usage.name, pages);
  return pages;
}

}  // namespace warptape::cli

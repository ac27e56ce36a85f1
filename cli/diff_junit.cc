#include <algorithm>

#include "cli/diff_report.h"
#include "cli/print.h"

namespace warptape::cli {
namespace {

// Printable has already dealt with everything that XML cannot hold.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    const bool markup = c == '<' || c == '>' || c == '&' || c == '"';
    escaped += markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

std::string TestCase(const Report& report) {
  const std::vector<std::string> lines = ReportLines(report);
  std::string text;
  for (const std::string& line : lines) text += Escaped(line) + "\n";
  std::string body = fmt::format("<system-out>{}</system-out>", text);
  if (report.verdict() != Verdict::kSame) {
    body = fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)",
                       report.verdict() == Verdict::kDifferent ? "failure" : "error",
                       NameOf(report.verdict()), Escaped(lines.front()), text);
  }
  return fmt::format("  <testcase classname=\"warptape.diff\" name=\"{} and {}\">{}</testcase>\n",
                     Escaped(report.names[kA]), Escaped(report.names[kB]), body);
}

}  // namespace

std::string JunitXml(const std::vector<Report>& reports) {
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"warptape diff\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n",
      reports.size(), std::ranges::count(reports, Verdict::kDifferent, &Report::verdict),
      std::ranges::count(reports, Verdict::kInconclusive, &Report::verdict));
  for (const Report& report : reports) xml += TestCase(report);
  return xml + "</testsuite>\n";
}

}  // namespace warptape::cli

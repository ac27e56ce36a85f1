// The report's folder, and its index.
#include <algorithm>
#include <cctype>
#include <ranges>

#include "cli/junit.h"
#include "cli/nightly/report.h"
#include "cli/print.h"
#include "formats/whole_file.h"
#include "recorder/target/local_files.h"

namespace warptape::cli::nightly {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{suite}: {tally}</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }}
body {{ max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }}
table {{ border-collapse: collapse; width: 100%; }}
th, td {{ text-align: left; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid #8884; }}
pre {{ overflow-x: auto; padding: .8rem; background: #8882; border-radius: 4px; }}
.verdict, .night {{ color: #fff; border-radius: 3px; white-space: nowrap; background: #8886; }}
.verdict {{ padding: .1rem .5rem; }}
.night {{ display: inline-block; width: 1.1rem; margin-right: 2px; text-align: center;
  font-size: .8rem; text-decoration: none; }}
.found {{ background: #c62828; }}
.trouble {{ background: #6a3fb5; }}
.unsettled {{ background: #946200; }}
.pass {{ background: #2e7d32; }}
</style>
<h1>{suite}: {tally}</h1>
<p>Night {night}. Tapes of {size}, of which {fetched} were fetched and {stored} stored.</p>
<table>
<tr><th>Case<th>Build<th>Target<th>Verdict<th>Kernel<th>History, oldest first
{rows}</table>
{sections}</html>
)";

std::string_view StyleOf(CaseVerdict verdict) {
  return std::array{"found", "trouble", "unsettled", "pass"}[Number(SeverityOf(verdict))];
}

// Safe in a file's name and in a link, and the same every night.
std::string KeyOf(const Cell& cell) {
  std::string key = cell.test->name;
  for (char& c : key) c = static_cast<unsigned char>(c) < 128 && std::isalnum(c) != 0 ? c : '-';
  return fmt::format("{}-{}", key, target::ShortKey(cell.path()).substr(0, 8));
}

std::string Badge(CaseVerdict verdict) {
  return fmt::format(R"(<span class="verdict {}">{}</span>)", StyleOf(verdict), NameOf(verdict));
}

void WriteText(const fs::path& path, std::string_view text) {
  WriteWhole(path, Overwrite::kYes, [&](File file) {
    file.Append(AsBytes(text));
    file.Close();
  });
}

void Copy(const fs::path& from, const fs::path& to) {
  fs::remove(to);
  std::error_code code;
  if (fs::copy_file(from, to, code)) return;
  fs::remove(to);
  throw Error(ErrorKind::kSystem, "cannot write {}: {}", to.string(), code.message());
}

class Writer {
 public:
  Writer(const NightReport& report, const fs::path& folder, bool in_archive)
      : report_(report), folder_(folder), in_archive_(in_archive) {}

  void Write() const {
    fs::create_directories(folder_);
    // If the disk fills up, an earlier night's must not pass for tonight's.
    for (const char* name : {"index.html", "junit.xml"}) fs::remove(folder_ / name);
    std::string rows;
    std::string sections;
    std::array<std::uint64_t, 3> bytes{};
    for (const Result& result : report_.results) {
      rows += Row(result);
      sections += Section(result);
      bytes = {bytes[0] + result.size, bytes[1] + result.fetched, bytes[2] + result.stored};
    }
    WriteJunit(report_, folder_ / "junit.xml");
    WriteText(folder_ / "index.html",
              fmt::format(kPage, fmt::arg("suite", EscapeMarkup(report_.suite.name)),
                          fmt::arg("tally", report_.Tally()), fmt::arg("night", report_.night),
                          fmt::arg("size", FormatSize(bytes[0])),
                          fmt::arg("fetched", FormatSize(bytes[1])),
                          fmt::arg("stored", FormatSize(bytes[2])), fmt::arg("rows", rows),
                          fmt::arg("sections", sections)));
  }

 private:
  [[nodiscard]] std::string Mark(const std::string& night, CaseVerdict verdict,
                                 const std::string& key) const {
    const bool linked = in_archive_ && fs::exists(folder_ / ".." / PathOf(night) / "index.html");
    // The letter is for those who cannot tell the colours apart.
    return fmt::format(
        R"(<a class="night {}" title="{}: {}"{}>{}</a>)", StyleOf(verdict), EscapeMarkup(night),
        NameOf(verdict),
        linked ? fmt::format(R"( href="../{}/index.html#{}")", EscapeMarkup(night), key) : "",
        NameOf(verdict) == "same" ? '=' : NameOf(verdict).front());
  }

  [[nodiscard]] std::string Row(const Result& result) const {
    const Cell& cell = result.cell;
    const std::string key = KeyOf(cell);
    std::string history;
    for (const PastNight& night : report_.history | std::views::reverse) {
      const auto found = night.verdicts.find(cell.path());
      history += found != night.verdicts.end() ? Mark(night.name, found->second, key)
                                               : R"(<a class="night" title="not run">&nbsp;</a>)";
    }
    history += Mark(report_.night, result.verdict, key);
    const std::string kernel = result.kernel.empty() && !result.slower.empty()
                                   ? result.slower.front().kernel + " is slower"
                                   : result.kernel;
    return fmt::format("<tr><td><a href=\"#{}\">{}</a><td>{}<td>{}<td>{}<td>{}<td>{}\n", key,
                       EscapeMarkup(cell.test->name), EscapeMarkup(cell.build->name),
                       EscapeMarkup(cell.site->name), Badge(result.verdict), EscapeMarkup(kernel),
                       history);
  }

  // Also copies the files that it links to.
  [[nodiscard]] std::string Section(const Result& result) const {
    const std::string key = KeyOf(result.cell);
    std::string links;
    const auto link = [&](const fs::path& file, const std::string& name, std::string_view text) {
      if (!fs::exists(file) || fs::file_size(file) == 0) return;
      const std::string copy = fmt::format("{}.{}", key, name);
      Copy(file, folder_ / copy);
      links += fmt::format(R"({}<a href="{}">{}</a>)", links.empty() ? "" : " · ", copy, text);
    };
    if (result.page) link(*result.page, "diff.html", "The diff");
    for (const fs::path& log : result.logs) {
      std::string label = log.stem().string();
      if (label.starts_with("build-") || label.starts_with("submitting")) label = "set-up";
      link(log, label + ".txt", label + " log");
    }
    std::string text;
    for (const std::string& line : result.lines) text += EscapeMarkup(line) + "\n";
    if (result.entry) text += EscapeMarkup(Labelled("tapes", *result.entry)) + "\n";
    if (result.baseline) text += EscapeMarkup(Labelled("against", *result.baseline)) + "\n";
    return fmt::format("<h2 id=\"{}\">{} {}</h2>\n<pre>{}</pre>\n<p>{}</p>\n", key,
                       EscapeMarkup(result.Title(report_.suite)), Badge(result.verdict), text,
                       links);
  }

  const NightReport& report_;
  const fs::path& folder_;
  bool in_archive_;
};

}  // namespace

void WriteReport(const NightReport& report, const fs::path& folder, bool in_archive) {
  Writer(report, folder, in_archive).Write();
}

void WriteJunit(const NightReport& report, const fs::path& file) {
  WriteText(file, ToJunit(report));
}

}  // namespace warptape::cli::nightly

#include "replay/sanitizer.h"

#include "formats/scan.h"

namespace warptape::replay {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

std::string_view After(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == kNone ? std::string_view() : text.substr(at + mark.size());
}

std::optional<std::array<std::uint32_t, 3>> IndexAfter(std::string_view line,
                                                       std::string_view mark) {
  std::string_view rest = After(line, mark);
  std::array<std::uint32_t, 3> index{};
  for (std::uint32_t& part : index) {
    const auto number = TakeDecimalOrHex<std::uint32_t>(rest);
    if (!number) return {};
    part = *number;
    TakePrefix(rest, ",");
  }
  return index;
}

// "relax(float *)+0x70 in /src/heat.cu:34", where all but the function may be missing.
SanitizerFinding::Place ParsePlace(std::string_view text) {
  SanitizerFinding::Place place;
  if (text.ends_with("hazards]")) text = text.substr(0, text.rfind(" ["));
  const std::size_t colon = text.rfind(':');
  if (const std::size_t in = text.find(" in "); in != kNone && colon != kNone && in + 4 <= colon) {
    std::string_view line = text.substr(colon + 1);
    place.line = TakeDecimalOrHex<std::uint32_t>(line).value_or(0);
    place.file = text.substr(in + 4, colon - in - 4);
    text = text.substr(0, in);
  }
  if (const std::size_t plus = text.rfind("+0x"); plus != kNone) {
    std::string_view offset = text.substr(plus + 1);
    place.offset = TakeDecimalOrHex<std::uint64_t>(offset);
    text = text.substr(0, plus);
  }
  place.function = text;
  return place;
}

void AddAccess(std::string_view text, SanitizerFinding& race) {
  race.places.push_back(ParsePlace(After(text, " access at ")));
  race.places.back().access = text.substr(0, text.find(' '));
}

SanitizerFinding Begin(std::string_view line) {
  SanitizerFinding finding{.what = std::string(line)};
  if (const std::string_view first = After(line, "Race reported between "); !first.empty()) {
    finding.what = "Race on shared memory";
    finding.is_race = true;
    AddAccess(first, finding);
  }
  std::string_view size = After(line, " of size ");
  finding.size = TakeDecimalOrHex<std::uint32_t>(size).value_or(0);
  finding.writes = line.find(" write ") != kNone || line.find(" atomic ") != kNone;
  return finding;
}

void Continue(std::string_view line, SanitizerFinding& finding) {
  if (finding.is_race) {
    if (TakePrefix(line, "and ")) AddAccess(line, finding);
  } else if (TakePrefix(line, "at ") || TakePrefix(line, "Device Frame: ")) {
    finding.places.push_back(ParsePlace(line));
  } else if (line.starts_with("by thread (")) {
    finding.thread = IndexAfter(line, "by thread (");
    finding.block = IndexAfter(line, "in block (");
  } else if (TakePrefix(line, "Access to ") || TakePrefix(line, "Access at ") ||
             TakePrefix(line, "Address ")) {
    finding.address = TakeDecimalOrHex<std::uint64_t>(line);
    TakePrefix(line, " ");
    finding.why = line;
  }
}

}  // namespace

SanitizerReport ParseSanitizerLog(std::string_view log) {
  SanitizerReport report;
  std::vector<SanitizerFinding>& records = report.findings;
  while (!log.empty()) {
    std::string_view line = log.substr(0, log.find('\n'));
    log.remove_prefix(std::min(log.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!TakePrefix(line, "========= ") || line.empty() || line == "COMPUTE-SANITIZER") continue;
    if (line.starts_with(' ')) {
      line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
      if (!records.empty()) Continue(line, records.back());
    } else if (std::string_view summary = After(line, " SUMMARY: "); !summary.empty()) {
      if (!report.errors) report.errors = TakeDecimalOrHex<std::uint64_t>(summary);
    } else {
      records.push_back(Begin(line));
    }
  }
  // The rest is what it says of itself.
  std::erase_if(records,
                [](const auto& record) { return record.places.empty() && !record.thread; });
  return report;
}

}  // namespace warptape::replay

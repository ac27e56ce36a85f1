#include "inspect/check/check.h"

#include <array>

#include "cli/damage.h"
#include "cli/json.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/wording.h"

namespace warptape::cli {
namespace {

struct CheckRequest {
  std::string tape;
  bool allow_infinity = false;
  bool json = false;
};

constexpr std::array kKindNames{"nan", "infinity", "unordered", "freed"};
constexpr std::array kHeadlines{"The first NaN", "The first infinity", "Unordered access",
                                "Use after free"};
// Printed with every result, because a clean one is easily taken for more than it is.
constexpr std::array kLimits{
    "races inside a kernel or with the host, and what a kernel reads through a pointer in memory",
    "writes that leave a byte as it was, and NaNs that never reach device memory"};

Json MilestoneJson(const Milestone& milestone) {
  constexpr std::array kNames{"allocated", "captured", "first_in_graph", "freed"};
  return Json::Object({{"event", kNames[Number(milestone.kind)]},
                       {"stop", StopJson(milestone.step)},
                       {"host_stack", ToJson(milestone.site.stack)}});
}

Json FindingJson(const Finding& finding) {
  Json json = Json::Object({{"kind", kKindNames[Number(finding.kind)]},
                            {"stop", StopJson(finding.step)},
                            {"operation", Number(finding.step.operation)},
                            {"kernel", finding.step.launch != 0 ? Json(finding.step.what) : Json()},
                            {"other_stop", StopJson(finding.other)},
                            {"buffer", finding.buffer},
                            {"index", finding.index},
                            {"text", finding.text},
                            {"other_ranges", Json::ArrayOf(finding.other_site.ranges)},
                            {"other_host_stack", ToJson(finding.other_site.stack)},
                            {"life", Json::ArrayOf(finding.life, MilestoneJson)}});
  AddCallSite(finding.site, json);
  return json;
}

void PrintMilestone(const Milestone& milestone) {
  constexpr std::array kWords{"allocated before", "put into the graph for",
                              "first used by the graph at", "freed before"};
  const std::string callers = milestone.site.Callers();
  Item("buffer", "{} {}{}", kWords[Number(milestone.kind)], milestone.step.Brief(),
       callers.empty() ? "" : ", in " + callers);
}

void PrintText(const CheckReport& report) {
  for (const Finding& finding : report.findings) {
    Line("{} at {}: {}", kHeadlines[Number(finding.kind)], finding.step.Place(),
         finding.step.Headline());
    Item("what", "{}", finding.text);
    for (const std::string& line : CallSiteLines(finding.site)) Line("{}", line);
    if (finding.other) Item("other", "{}: {}", finding.other->Place(), finding.other->Headline());
    for (const std::string& line : CallSiteLines(finding.other_site)) Line("{}", line);
    for (const Milestone& milestone : finding.life) PrintMilestone(milestone);
  }
  if (report.findings.empty()) {
    Line("{}", report.doubts.empty()
                   ? "Clean: nothing found, which is no proof that there is no race"
                   : "Not settled: nothing found, but something could be hidden");
  }
  for (const std::string& doubt : report.doubts) Item("gap", "{}", doubt);
  for (const char* limit : kLimits) Item("unseen", "{}", limit);
}

int RunCheck(const CheckRequest& request) {
  const CheckReport report =
      CheckRun(Tape(PathOf(request.tape), {.tell = NoteDamage, .end_at_damage = true}),
               request.allow_infinity);
  const bool found = !report.findings.empty();
  if (request.json) {
    Json::Object({{"verdict", found                   ? "found"
                              : report.doubts.empty() ? "clean"
                                                      : "inconclusive"},
                  {"findings", Json::ArrayOf(report.findings, FindingJson)},
                  {"doubts", Json::ArrayOf(report.doubts)},
                  {"unseen", Json::ArrayOf(kLimits)}})
        .Print();
  } else {
    PrintText(report);
  }
  if (found) return kExitFound;
  return report.doubts.empty() ? 0 : kExitUnsettled;
}

}  // namespace

Run Check(Options options) {
  const auto request = std::make_shared<CheckRequest>();
  options.Required("TAPE", request->tape, "A .wtape file");
  options.Flag("--allow-infinity", request->allow_infinity, "For programs that use it as a value");
  options.Json(request->json);
  return [request] { return RunCheck(*request); };
}

}  // namespace warptape::cli

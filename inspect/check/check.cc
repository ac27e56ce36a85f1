#include "inspect/check/check.h"

#include <algorithm>

#include "inspect/blind_spots.h"

namespace warptape {

CheckReport CheckRun(const Tape& tape, bool allow_infinity) {
  const Timeline run(tape);
  CheckReport report{.doubts = BlindSpots(run)};
  const schema::Level level = tape.definitions().run.getLevel();
  if (level == schema::Level::FULL) {
    FindNonFinite(run, allow_infinity, report);
  } else if (level == schema::Level::FINGERPRINT) {
    report.doubts.push_back(fmt::format(
        "{} holds no memory contents, so NaNs and kernels' writes go unseen. Record with --level "
        "full.",
        tape.name()));
  }
  FindUnordered(run, report);
  FindFreed(run, report);
  std::ranges::stable_sort(report.findings, {},
                           [](const Finding& finding) { return finding.step.operation; });
  for (Finding& finding : report.findings) {
    finding.site = SiteOf(run, finding.step.operation);
    if (finding.other) finding.other_site = SiteOf(run, finding.other->operation);
  }
  return report;
}

}  // namespace warptape

#include "inspect/diff/runs.h"

#include <algorithm>

#include "formats/parallel.h"
#include "inspect/blind_spots.h"
#include "inspect/diff/builds.h"
#include "inspect/diff/cause.h"
#include "inspect/diff/halts.h"
#include "inspect/diff/judge.h"
#include "inspect/diff/walk.h"
#include "inspect/run_facts.h"

namespace warptape {
namespace {

Noise LearnNoise(const Timeline& run, const Tape& again, const Rules& rules) {
  const Timeline second(again);
  Pairing pairing({&run, &second});
  Noise noise;
  const Noise none;
  for (StepIndex a = 0; a < run.end(); ++a) {
    const Steps steps{a, pairing.StepPartner(kA, a)};
    if (steps[kB] == kNoIndex) continue;
    const Routine& routine = run.routine(a);
    if (SameCode(routine, second.routine(steps[kB])) == false) {
      throw Error(ErrorKind::kUsage,
                  "--noise needs a second recording of A's build, but {} has other code for {}",
                  again.name(), routine.signature.short_name);
    }
    const std::vector<Link>& links = pairing.Visit(steps);
    if (routine.action == Action::kCopy || SameChanges(pairing, steps, links)) continue;
    for (const auto& [region, parts] : RegionsOf(pairing, steps, links).changed) {
      const Judgement judgement = Judge{pairing, rules, none}(steps, region, parts);
      const Difference& difference = judgement.found.difference;
      if (difference.missing)
        throw Error(ErrorKind::kUsage, "--noise: {}", difference.missing->reason);
      if (judgement.kind >= Judgement::Kind::kTolerated)
        noise.Learn(routine, region.name, difference);
    }
  }
  return noise;
}

void NoteIdleRules(const Runs& runs, const Rules& rules, Report& report) {
  for (const Rule& rule : rules.list) {
    const auto matches = [&](const Routine& routine) { return rule.Matches(routine.signature); };
    if (rule.kernel && std::ranges::none_of(runs[kA]->routines, matches) &&
        std::ranges::none_of(runs[kB]->routines, matches)) {
      report.notes.push_back(fmt::format("{}: no kernel matches '{}'", rule.origin, *rule.kernel));
    }
  }
}

}  // namespace

Report DiffRuns(const Tape& a, const Tape& b, const Rules& rules, const Tape* again) {
  Both<std::optional<Timeline>> timelines;
  ParallelFor(2, 1, [&](std::size_t side) { timelines[side].emplace(side == kA ? a : b); });
  return DiffRuns(Pairing({&*timelines[kA], &*timelines[kB]}), rules, again);
}

Report DiffRuns(Pairing pairing, const Rules& rules, const Tape* again) {
  const Runs runs{&pairing.run(kA), &pairing.run(kB)};
  const Tape& a = runs[kA]->tape();
  const Tape& b = runs[kB]->tape();
  const Noise noise = again != nullptr ? LearnNoise(*runs[kA], *again, rules) : Noise();

  Report report{.names = {a.name(), b.name()},
                .commands = {CommandLine(a.definitions().run), CommandLine(b.definitions().run)},
                .notes = noise.Warnings()};
  for (const Timeline* run : runs) {
    std::ranges::move(BlindSpots(*run), std::back_inserter(report.doubts));
  }
  Walk(pairing, rules, noise, report);
  if (report.paired == 0 && report.divergences.empty() && !runs[kA]->steps.empty() &&
      !runs[kB]->steps.empty()) {
    report.divergences.push_back({.steps = {runs[kA]->NameOf(0), runs[kB]->NameOf(0)},
                                  .cause = Cause::kSequence,
                                  .explanation = "the runs have no operation in common"});
    report.divergences.back().site = SiteOf(*runs[kA], report.divergences.back().step().operation);
  }
  CompareBuilds(pairing, report);
  report.halts = CompareHalts(pairing);
  NoteIdleRules(runs, rules, report);
  return report;
}

}  // namespace warptape

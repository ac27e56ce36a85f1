#include "inspect/diff/walk.h"

#include <algorithm>

#include "inspect/diff/findings.h"
#include "inspect/diff/judge.h"

namespace warptape {
namespace {

// After the first divergence nearly everything differs, and reading all of it would add little.
constexpr std::uint64_t kBytesFollowed = std::uint64_t{1} << 30;
constexpr std::uint64_t kStepsFollowed = 10'000;
constexpr std::uint64_t kBytesFollowedInHaste = std::uint64_t{32} << 20;
constexpr std::uint64_t kStepsFollowedInHaste = 1000;

using Kind = Judgement::Kind;
using Links = std::vector<Link>;

class Walker {
 public:
  Walker(Pairing& pairing, const Rules& rules, const Noise& noise, Report& report)
      : pairing_(pairing),
        judge_{pairing, rules, noise},
        report_(report),
        leads_(pairing),
        findings_(pairing, report) {
    for (const std::size_t side : kSides) {
      for (const HaltAt& halt : pairing.run(side).halts) {
        if (halt.stop->getKind() != schema::Stop::Kind::BREAKPOINT) failures_[side] = &halt;
      }
    }
  }

  void Run() {
    Steps now{};
    const auto catch_up = [&](StepIndex until) {
      for (; now[kB] < until; ++now[kB]) {
        if (pairing_.StepPartner(kB, now[kB]) == kNoIndex) TakeUnpaired(kB, now[kB], now);
      }
    };
    for (; now[kA] < run(kA).end(); ++now[kA]) {
      const StepIndex partner = pairing_.StepPartner(kA, now[kA]);
      if (partner == kNoIndex) {
        TakeUnpaired(kA, now[kA], now);
        continue;
      }
      catch_up(partner + 1);
      TakePair({now[kA], partner});
      report_.partial |= judge_.rules.hasty && (bytes_followed_ > kBytesFollowedInHaste ||
                                                steps_followed_ > kStepsFollowedInHaste);
      if (report_.partial) return;
    }
    catch_up(run(kB).end());
    SettleRest();
  }

 private:
  [[nodiscard]] const Timeline& run(std::size_t side) const { return pairing_.run(side); }
  [[nodiscard]] bool Fails(std::size_t side, StepIndex step) const {
    return failures_[side] != nullptr && failures_[side]->step == step;
  }

  template <typename... Arguments>
  Judgement Judged(Arguments&&... arguments) {
    Judgement judgement = judge_(std::forward<Arguments>(arguments)...);
    report_.partial |= judgement.found.difference.partial;
    return judgement;
  }

  void TakeUnpaired(std::size_t side, StepIndex step, Steps now) {
    if (pairing_.is_partial()) return;
    leads_.AddUnpaired(side, step, now);
    if (!Fails(side, step)) return;
    Steps steps{kNoIndex, kNoIndex};
    steps[side] = step;
    findings_.AddDivergence(steps, now[kA], {Cause::kSequence, FailureText(side)}, {});
  }

  [[nodiscard]] std::string FailureText(std::size_t side) const {
    const HaltAt& halt = *failures_[side];
    return fmt::format("it {} in {} only, at stop {}",
                       halt.stop->getKind() == schema::Stop::Kind::HANG ? "hangs" : "faults",
                       side == kA ? "A" : "B", Number(halt.id));
  }

  void TakePair(Steps steps) {
    const Links& links = pairing_.Visit(steps);
    const Routine& routine = run(kA).routine(steps[kA]);
    const Both<const Step*> both{&run(kA).steps[steps[kA]], &run(kB).steps[steps[kB]]};
    ++report_.paired;
    if (std::ranges::any_of(links, &Link::relocated)) {
      first_relocation_ = std::min(first_relocation_, steps[kA]);
    }
    if (Fails(kA, steps[kA]) != Fails(kB, steps[kB])) {
      Explanation why = Explain(pairing_, leads_, steps, links, first_relocation_);
      why.text = fmt::format("{}; {}", FailureText(Fails(kA, steps[kA]) ? kA : kB), why.text);
      if (findings_.diverged()) return report_.notes.push_back(why.text);
      return findings_.AddDivergence(steps, steps[kA], why, {});
    }
    for (const std::size_t side : kSides) {
      if (both[side]->unread) {
        findings_.AddDoubt("unread", side, steps[side], "was given a buffer that was not read");
      }
    }
    // Copies to different buffers, as when uploads change places, are judged by what they leave.
    const bool elsewhere =
        routine.is_transfer() && routine.action != Action::kDownload &&
        std::ranges::any_of(links, [&](const Link& link) {
          return !link.same && !link.relocated && !link.ends[kA].parameter->is_const;
        });
    if (elsewhere || (both[kA]->stop == kNoIndex) != (both[kB]->stop == kNoIndex)) {
      for (const std::size_t side : kSides) leads_.AddUnpaired(side, steps[side], steps);
      return;
    }
    if (routine.action == Action::kDownload && !links.empty()) CompareDownload(steps, links);
    if (!SameChanges(pairing_, steps, links)) CompareChanges(steps, links);
    leads_.Rewritten(steps, links);
  }

  void CompareChanges(Steps steps, const Links& links) {
    if (findings_.diverged() &&
        (++steps_followed_ > kStepsFollowed || bytes_followed_ > kBytesFollowed)) {
      report_.spread.cut_short = true;
      return;
    }
    const Routine& routine = run(kA).routine(steps[kA]);
    const StepRegions regions = RegionsOf(pairing_, steps, links);
    // A parameter that only one build has, such as a workspace, has nothing to be compared with.
    if (!regions.uncovered.empty() && SameLayout(routine, run(kB).routine(steps[kB]))) {
      const auto [side, buffer] = regions.uncovered.front();
      findings_.AddDoubt(
          "uncovered", side, steps[side],
          fmt::format("changed bytes of {} that have no counterpart in the other run",
                      pairing_.buffer(side, buffer).Label()));
    }
    Kind worst = Kind::kSame;
    std::vector<BufferDifference> different;
    std::vector<Taint> taints;
    for (const auto& [region, parts] : regions.changed) {
      Judgement judgement = Judged(steps, region, parts);
      const Difference& difference = judgement.found.difference;
      if (findings_.diverged()) bytes_followed_ += difference.bytes_read;
      if (judgement.kind == Kind::kSame) continue;
      worst = std::max(worst, judgement.kind);
      if (judgement.kind == Kind::kUnknown) {
        findings_.AddCandidate(steps, region, parts, *difference.missing);
        continue;
      }
      const bool beyond = judgement.kind == Kind::kDifferent;
      taints.push_back({beyond ? Taint::Kind::kDiverged : Taint::Kind::kAccepted, region,
                        difference.extent, steps});
      if (judgement.kind != Kind::kIgnored && routine.action != Action::kCopy) {
        report_.errors.Add(difference.errors);
      }
      if (beyond) different.push_back(std::move(judgement.found));
    }
    report_.ignored += worst == Kind::kIgnored ? 1 : 0;
    report_.noisy += worst == Kind::kNoise ? 1 : 0;
    report_.tolerated += worst == Kind::kTolerated ? 1 : 0;
    const Taint::Kind at_most =
        different.empty() ? Taint::Kind::kAccepted : Attribute(steps, links, std::move(different));
    for (Taint& taint : taints) {
      taint.kind = std::min(taint.kind, at_most);
      leads_.AddTaint(std::move(taint));
    }
  }

  void CompareDownload(Steps steps, const Links& links) {
    if (report_.spread.reaches_host) return;
    const Link& link = links.front();
    PairedRegion region = LinkRegion(pairing_, link);
    const Allocation& buffer = pairing_.buffer(kA, link.ends[kA].buffer);
    region.name = link.ends[kA].offset == 0
                      ? buffer.Name()
                      : fmt::format("{:#x}", buffer.address + link.ends[kA].offset);
    region.label = "what it reads of " + buffer.Label();
    for (const std::size_t side : kSides) {
      const Transfer transfer = run(side).transfer(steps[side]);
      region.size = std::min(region.size, transfer.Extent(transfer.from));
    }
    const std::optional<Steps> since = buffer.initialised ? std::nullopt : std::optional(Steps{});
    Judgement judgement =
        Judged(run(kA).routine(steps[kA]), region, ComparisonOf(pairing_, region, steps, since));
    if (judgement.kind == Kind::kUnknown && !link.same) {
      findings_.AddCandidate(steps, region, {}, *judgement.found.difference.missing);
    }
    if (judgement.kind == Kind::kDifferent &&
        Attribute(steps, links, {std::move(judgement.found)}) == Taint::Kind::kDiverged) {
      report_.spread.reaches_host = run(kA).NameOf(steps[kA]);
    }
  }

  // Decides whose doing a difference in these steps' results is, and says how grave it is.
  Taint::Kind Attribute(Steps steps, const Links& links, std::vector<BufferDifference> buffers) {
    for (const std::size_t side : kSides) {
      if (!run(side).steps[steps[side]].overlapped) continue;
      findings_.AddDoubt("overlap", side, steps[side], "differs, but other work ran meanwhile");
      return Taint::Kind::kAccepted;
    }
    for (const Unsettled& lead : leads_.UnsettledFor(steps, links)) Settle(lead, steps, true);
    std::optional<Taint::Kind> read = GravestRead(steps, links, Leads::Reach::kNear);
    const Action action = run(kA).routine(steps[kA]).action;
    // What was not followed has left no taints.
    if (report_.spread.cut_short) read = Taint::Kind::kDiverged;
    if (read == Taint::Kind::kDiverged && action != Action::kUpload && action != Action::kMemset) {
      findings_.AddInherited(steps[kA]);
      return Taint::Kind::kDiverged;
    }
    // The same copy can only pass on what was there.
    if ((action == Action::kCopy || (action == Action::kDownload && read)) &&
        SameTransfer(steps, links)) {
      return read.value_or(Taint::Kind::kStale);
    }
    if (!findings_.WantsDivergence(steps[kA])) return Taint::Kind::kDiverged;
    Explanation why = Explain(pairing_, leads_, steps, links, first_relocation_);
    if (why.cause == Cause::kDrift &&
        GravestRead(steps, links, Leads::Reach::kFar) == Taint::Kind::kDiverged) {
      findings_.AddInherited(steps[kA]);
    } else {
      findings_.AddDivergence(steps, steps[kA], std::move(why), std::move(buffers));
    }
    return Taint::Kind::kDiverged;
  }

  [[nodiscard]] std::optional<Taint::Kind> GravestRead(Steps steps, const Links& links,
                                                       Leads::Reach reach) const {
    std::optional<Taint::Kind> gravest;
    for (const Taint* taint : leads_.TaintsFor(steps, links, reach)) {
      gravest = std::max(gravest, std::optional(taint->kind));
    }
    return gravest;
  }

  [[nodiscard]] bool SameTransfer(Steps steps, const Links& links) const {
    Both<Transfer> transfers{run(kA).transfer(steps[kA]), run(kB).transfer(steps[kB])};
    for (const Link& link : links) {
      if (!link.same && (!link.relocated || first_relocation_ >= steps[kA])) return false;
      for (Transfer& transfer : transfers) {
        (link.ends[kA].parameter->is_const ? transfer.from : transfer.to).address = 0;
      }
    }
    return std::ranges::equal(BytesOf(transfers[kA]), BytesOf(transfers[kB]));
  }

  // Reports the unpaired steps if the region differs at `now`. Memory that was `used` also counts
  // where a copy or a memset found it already as it would leave it.
  void Settle(const Unsettled& lead, Steps now, bool used) {
    const std::size_t side = lead.culprits[kA] != kNoIndex ? kA : kB;
    const Routine& routine = run(side).routine(lead.culprits[side]);
    Judgement judgement =
        Judged(routine, lead.region, ComparisonOf(pairing_, lead.region, now, lead.since));
    if (judgement.kind == Kind::kSame && used && !lead.covered.empty()) {
      Comparison comparison = ComparisonOf(pairing_, lead.region, now, {});
      comparison.only = lead.covered;
      judgement = Judged(routine, lead.region, std::move(comparison));
    }
    const ByteRange extent = judgement.found.difference.extent;
    if (judgement.kind < Kind::kUnknown) {
      if (!extent.empty())
        leads_.AddTaint({Taint::Kind::kAccepted, lead.region, extent, lead.since});
      return;
    }
    // A tape that stops early lacks steps that its program may well have run.
    const Timeline& other = run(1 - side);
    const bool cut = !other.tape().complete() && lead.culprits[1 - side] == kNoIndex &&
                     lead.since[1 - side] + 1 >= other.end();
    if (judgement.kind == Kind::kUnknown || cut) {
      return findings_.AddDoubt("unsettled", side, lead.culprits[side],
                                "has no counterpart, and may have left other bytes");
    }
    findings_.AddUnpairedDivergence(lead, std::move(judgement.found));
    leads_.Settle(lead, extent);
  }

  // What unpaired steps changed and nothing overwrote is judged as it was last seen.
  void SettleRest() {
    std::vector<Unsettled> rest;
    for (const auto& [buffer, lead] : leads_.unsettled()) rest.push_back(lead);
    // In any other order, the pairing would pass over the same allocations again and again.
    std::ranges::stable_sort(rest, {}, &Unsettled::since);
    for (const Unsettled& lead : rest) {
      // After a divergence, whatever follows may be its doing.
      if (findings_.diverged() &&
          lead.since[kA] >= report_.divergences.front().position * run(kA).end()) {
        continue;
      }
      pairing_.MoveTo(lead.since);
      Settle(lead, {run(kA).end(), run(kB).end()}, false);
    }
  }

  Pairing& pairing_;
  Judge judge_;
  Report& report_;
  Leads leads_;
  Findings findings_;
  // Each run's fault or hang, if it has one.
  Both<const HaltAt*> failures_{};
  StepIndex first_relocation_ = kNoIndex;
  std::uint64_t bytes_followed_ = 0;
  std::uint64_t steps_followed_ = 0;
};

}  // namespace

void Walk(Pairing& pairing, const Rules& rules, const Noise& noise, Report& report) {
  Walker(pairing, rules, noise, report).Run();
}

}  // namespace warptape

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/diff_report.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/wording.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

// JSON holds all of them.
constexpr std::size_t kMostOfAKind = 6;

// To two digits, but never down, so that the result passes as a tolerance.
std::string RoundedUp(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return fmt::format("{:.2g}", std::ceil(value * (1 + 1e-6) / unit) * unit);
}

// The smallest tolerances that would each pass by themselves.
std::string Passing(const Errors& errors) {
  std::vector<std::string> options{
      fmt::format("--ulps {}", std::max<std::uint64_t>(errors.ulps, 1))};
  if (std::isnormal(errors.relative)) options.push_back("--rtol " + RoundedUp(errors.relative));
  if (std::isnormal(errors.absolute)) options.push_back("--atol " + RoundedUp(errors.absolute));
  return fmt::format("{}", fmt::join(options, " or "));
}

std::string PlaceOfSteps(const Both<std::optional<StepName>>& steps) {
  if (!steps[kA]) return steps[kB]->Place() + " of B";
  if (!steps[kB] || steps[kA]->Place() == steps[kB]->Place()) return steps[kA]->Place();
  return fmt::format("{} ({} of B)", steps[kA]->Place(), steps[kB]->Place());
}

class ReportWriter {
 public:
  explicit ReportWriter(const Report& report) : report_(report) {}

  std::vector<std::string> Lines() && {
    if (report_.verdict() == Verdict::kDifferent) {
      Different();
    } else if (report_.verdict() == Verdict::kInconclusive) {
      Inconclusive();
    } else {
      Same();
    }
    Context();
    NextStep();
    return std::move(lines_);
  }

  std::vector<std::string> Lines(const std::vector<BufferDifference>& buffers) && {
    AddSome("where", buffers, [&](const BufferDifference& buffer) { Buffer(buffer); });
    return std::move(lines_);
  }

 private:
  template <typename... Args>
  void Add(std::string_view label, fmt::format_string<Args...> format, Args&&... args) {
    lines_.push_back(Labelled(label, fmt::format(format, std::forward<Args>(args)...)));
  }

  template <typename Item, typename Write>
  void AddSome(std::string_view label, const std::vector<Item>& items, Write write) {
    for (std::size_t i = 0; i < std::min(items.size(), kMostOfAKind); ++i) write(items[i]);
    if (items.size() > kMostOfAKind)
      Add(label, "and {} more", Grouped(items.size() - kMostOfAKind));
  }

  void AddTexts(std::string_view label, const std::vector<std::string>& texts) {
    AddSome(label, texts, [&](const std::string& text) { Add(label, "{}", text); });
  }

  void Same() {
    const bool exact = report_.tolerated + report_.noisy + report_.ignored == 0;
    const std::string what = report_.paired == 0
                                 ? "the elements"
                                 : "the results of " + Counted(report_.paired, "operation");
    lines_.push_back(fmt::format("Same: {} {}", what, exact ? "are identical" : "agree"));
    if (report_.errors.differing != 0) Error("largest", report_.errors);
  }

  void Inconclusive() {
    if (report_.candidates.empty()) {
      lines_.emplace_back("Not settled: no difference was found, but one could be hidden");
      return;
    }
    const Candidate& first = report_.candidates.front();
    lines_.push_back(fmt::format("Not settled: fingerprints first differ at {}: {}",
                                 PlaceOfSteps({first.steps[kA], first.steps[kB]}),
                                 first.steps[kA].Headline()));
    Add("cause", "unknown: a wrong result, or only {}",
        first.equal_before ? "a stored pointer" : "a stored pointer or bytes that nothing wrote");
    if (report_.candidates.size() > 1) {
      Add("also", "{} is the first to make equal memory differ",
          report_.candidates.back().steps[kA].Brief());
    }
  }

  void Error(std::string_view label, const Errors& errors) {
    Add(label, "{:.3g} absolute, {:.3g} relative, {} ULP", errors.absolute, errors.relative,
        Grouped(errors.ulps));
  }

  void Buffer(const BufferDifference& buffer) {
    const Difference& found = buffer.difference;
    const Shape shape = buffer.shape.empty() ? Shape{buffer.size / found.type.size} : buffer.shape;
    Add("where", "{}, {}[{}]{}: {} {}, {}", buffer.label, found.type.name, fmt::join(shape, ","),
        found.inferred ? " (inferred)" : "", Counted(found.count, "element"),
        found.count == 1 ? "differs" : "differ", found.pattern.Describe());
    const auto element = [&](std::string_view label, const ElementPair& pair) {
      Add(label, "{}  {} → {}", FormatIndex(pair.index, buffer.shape), found.type.Format(pair.a),
          found.type.Format(pair.b));
    };
    if (found.first.index != found.worst.index) element("first", found.first);
    element("worst", found.worst);
    if (found.errors.ulps != 0) Error("error", found.errors);
    if (found.errors.tolerable()) {
      Add("passes", "with {}", Passing(found.errors));
    } else if (found.errors.not_finite != 0) {
      Add("passes", "with no tolerance: {} a NaN or an infinity in one run only",
          Counted(found.errors.not_finite, "value") +
              (found.errors.not_finite == 1 ? " is" : " are"));
    }
  }

  void Different() {
    const Divergence& first = report_.divergences.front();
    if (first.cause) {
      lines_.push_back(
          fmt::format("{} at {}: {}", report_.of_replay ? "The replay differs" : "Builds diverge",
                      report_.of_replay ? first.step().Place() : PlaceOfSteps(first.steps),
                      first.step().Headline()));
      Add("cause", "{}: {}", NameOf(*first.cause), first.explanation);
      std::ranges::move(CallSiteLines(first.site), std::back_inserter(lines_));
    } else {
      const auto name = [&](std::size_t side) {
        return report_.names[side] + (first.steps[side] ? " at " + first.steps[side]->Place() : "");
      };
      lines_.push_back(fmt::format("{} differs from {}", name(kB), name(kA)));
    }
    AddSome("where", first.buffers, [&](const BufferDifference& buffer) { Buffer(buffer); });
    if (!first.cause) return;

    const Spread& spread = report_.spread;
    if (spread.inherited != 0) {
      Add("spread", "to {}{}: {}", spread.cut_short ? "at least " : "",
          Counted(spread.inherited, "later operation"), Listed(spread.kernels));
    }
    if (spread.reaches_host) {
      Add("host", "reads a difference back at {}", spread.reaches_host->Place());
    } else if (!first.buffers.empty() && !report_.of_replay) {
      Add("host", "no paired copy to the host carries a difference");
    }
    if (spread.inherited != 0 && !spread.cut_short && report_.errors.tolerable() &&
        report_.errors.differing != 0) {
      Add("overall", "the run's numbers pass with {}", Passing(report_.errors));
    }
    for (const Divergence& other : std::span(report_.divergences).subspan(1)) {
      Add("also", "{}, for a reason of its own: {}: {}", other.step().Brief(), NameOf(*other.cause),
          other.explanation);
    }
  }

  void Context() {
    const auto count = [&](std::uint64_t number, std::string_view how) {
      if (number != 0) Add("passed", "{} {}", Counted(number, "result"), how);
    };
    count(report_.tolerated, "within the tolerance");
    count(report_.noisy, "within the noise");
    count(report_.ignored, "that the plan ignores");
    AddSome("halt", report_.halts, [&](const HaltDifference& halt) {
      Add("halt", "stop {} at {}: {}  {} → {}", Number(halt.stops[kA]), halt.location, halt.name,
          halt.values[kA], halt.values[kB]);
    });
    AddSome("extra", report_.unpaired, [&](const UnpairedSteps& steps) {
      Add("extra", "only in {}: {} × {}", report_.names[steps.side], Grouped(steps.count),
          steps.what);
    });
    AddSome("renamed", report_.renamed, [&](const Both<std::string>& names) {
      Add("renamed", "{} → {}", names[kA], names[kB]);
    });
    AddTexts("builds", report_.builds);
    AddTexts("gap", report_.doubts);
    AddTexts("note", report_.notes);
  }

  void NextStep() {
    if (report_.divergences.empty()) {
      if (report_.candidates.empty()) return;
      for (const std::size_t side : kSides) {
        Add(side == kA ? "next" : "", "{}",
            RecordCommand(report_, report_.candidates.back(), side));
      }
      return;
    }
    const Divergence& first = report_.divergences.front();
    if (!first.cause) return;
    const std::size_t side =
        first.steps[kB] && (!first.steps[kA] || first.buffers.empty()) ? kB : kA;
    const std::string tape = ShellWord(report_.names[side]);
    const bool replayable = side == kA && first.steps[kA]->stop && first.step().launch != 0;
    const std::string replay = replayable ? fmt::format("warptape replay {} --stop {}", tape,
                                                        Number(*first.steps[kA]->stop))
                                          : "";
    std::string_view label = "next";
    if (replayable && first.cause == Cause::kCode && !report_.of_replay) {
      Add(std::exchange(label, ""), "{} --code-from {}", replay, ShellWord(report_.names[kB]));
    }
    if (first.cause == Cause::kNondeterminism && !first.buffers.empty()) {
      if (replayable) Add(std::exchange(label, ""), "{} --repeat 100", replay);
      if (!report_.of_replay) Add(label, "record A again, and pass that tape as --noise");
    } else if (first.buffers.empty() || side == kB || !first.steps[kA]->stop) {
      Add(label, "warptape list {}", tape);
    } else {
      const Difference& found = first.buffers.front().difference;
      Add(label, "warptape show {} --stop {} {}{} --offset {}", tape,
          Number(*first.steps[kA]->stop), ShellWord(first.buffers.front().name),
          found.type.is_scalar() ? fmt::format(" --as {}", NameOf(found.type.scalar())) : "",
          found.first.index);
    }
  }

  const Report& report_;
  std::vector<std::string> lines_;
};

}  // namespace

std::string_view NameOf(Verdict verdict) {
  return std::array{"same", "different", "inconclusive"}[Number(verdict)];
}

int ExitStatusOf(Verdict verdict) {
  return std::array{0, kExitFound, kExitUnsettled}[Number(verdict)];
}

std::string_view NameOf(Cause cause) {
  return std::array{"code",       "nondeterminism", "arguments", "launch-shape",
                    "host-input", "drift",          "sequence"}[Number(cause)];
}

std::string RecordCommand(const Report& report, const Candidate& candidate, std::size_t side) {
  std::vector<std::string> options;
  for (const std::string& word : candidate.record_options[side]) options.push_back(ShellWord(word));
  return fmt::format("warptape record -o {}-full.wtape {} -- {}", side == kA ? "a" : "b",
                     fmt::join(options, " "), report.commands[side]);
}

std::vector<std::string> ReportLines(const Report& report) { return ReportWriter(report).Lines(); }

std::vector<std::string> BufferLines(const std::vector<BufferDifference>& buffers) {
  return ReportWriter(Report()).Lines(buffers);
}

}  // namespace warptape::cli

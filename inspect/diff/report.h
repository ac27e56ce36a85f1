// What a diff found.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inspect/call_site.h"
#include "inspect/diff/compare.h"
#include "inspect/diff/sides.h"

namespace warptape {

enum class Verdict : std::uint8_t { kSame, kDifferent, kInconclusive };

enum class Cause : std::uint8_t {
  kCode,
  kNondeterminism,
  kArguments,
  kLaunchShape,
  kHostInput,
  kDrift,
  kSequence,
};

struct BufferDifference {
  // As `show` takes it in run A, and as a sentence does.
  std::string name;
  std::string label;
  std::uint64_t size = 0;
  Shape shape;
  Difference difference;
};

struct Divergence {
  // Absent for a run that has no such step.
  Both<std::optional<StepName>> steps;
  // Absent where two arrays were compared, rather than two runs.
  std::optional<Cause> cause;
  std::string explanation;
  std::vector<BufferDifference> buffers;
  // How far into run A it lies, from 0 to 1.
  double position = 0;
  // Of step().
  CallSite site;

  [[nodiscard]] const StepName& step() const { return steps[kA] ? *steps[kA] : *steps[kB]; }
};

// What became of the first divergence.
struct Spread {
  // Later stops that differ and read what already differed, and their kernels in order.
  std::uint64_t inherited = 0;
  std::vector<std::string> kernels;
  // The first copy to the host that carries a difference.
  std::optional<StepName> reaches_host;
  // Only so much is read after the first divergence. This says that more differs.
  bool cut_short = false;
};

// Steps whose fingerprints differ, but whose bytes a tape lacks.
struct Candidate {
  Both<StepName> steps;
  // The chunks were equal before, so stale bytes cannot explain it.
  bool equal_before = false;
  // For each run, the options of `record` that capture it in full.
  Both<std::vector<std::string>> record_options;
};

struct UnpairedSteps {
  std::size_t side = kA;
  std::string what;
  std::uint64_t count = 0;
};

// A variable, or shared memory, that differs at two matching breakpoint stops.
struct HaltDifference {
  Both<StopId> stops{};
  std::string location;
  std::string name;
  Both<std::string> values;
};

struct Report {
  Both<std::string> names;
  bool of_replay = false;  // B is a replay of part of A.
  // Rules::hasty ended the walk early: only the place and the cause of a divergence are known.
  bool partial = false;
  // Only in a job.
  std::optional<std::size_t> rank;
  // The recorded programs with their arguments.
  Both<std::string> commands;
  // The first, then later ones that it does not explain.
  std::vector<Divergence> divergences;
  Spread spread;
  // The first, and where that could be stale bytes, the first that could not.
  std::vector<Candidate> candidates;
  // Why "same" cannot be said, even if nothing differs.
  std::vector<std::string> doubts;

  std::uint64_t paired = 0;
  // Pairs that differ only within the tolerance, within the noise, or in what a rule ignores.
  std::uint64_t tolerated = 0;
  std::uint64_t noisy = 0;
  std::uint64_t ignored = 0;
  // Over everything that was compared.
  Errors errors;

  std::vector<UnpairedSteps> unpaired;
  std::vector<Both<std::string>> renamed;
  // How the two builds and their machines differ.
  std::vector<std::string> builds;
  std::vector<HaltDifference> halts;
  std::vector<std::string> notes;

  [[nodiscard]] Verdict verdict() const {
    if (!divergences.empty()) return Verdict::kDifferent;
    return doubts.empty() ? Verdict::kSame : Verdict::kInconclusive;
  }
};

}  // namespace warptape

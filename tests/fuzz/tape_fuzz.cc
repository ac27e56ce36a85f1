#include <map>

#include "cli/diff_report.h"
#include "cli/show_code.h"
#include "cli/show_halt.h"
#include "cli/show_stop.h"
#include "inspect/array.h"
#include "inspect/check/check.h"
#include "inspect/diff/runs.h"
#include "inspect/halt.h"
#include "inspect/history.h"
#include "inspect/kernel_times.h"
#include "inspect/trace.h"
#include "inspect/verify.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/no_disassembler.h"
#include "tests/fuzz/tape_mutator.h"

namespace warptape {
namespace {

namespace fs = std::filesystem;
using testing::Attempt;

// The other of the pair that an input descends from, or else its own original. Against any other
// tape, a diff would end at the first launch.
const Tape& Partner(const Tape& tape) {
  static const auto kPartners = [] {
    std::map<std::uint64_t, std::unique_ptr<Tape>> partners;
    for (const fs::path& path :
         fs::recursive_directory_iterator(WARPTAPE_SOURCE_DIR "/samples/tapes")) {
      if (path.extension() != ".wtape") continue;
      const fs::path first = path.parent_path() / path.stem().replace_extension(".a.wtape");
      partners[Tape(path).definitions().run.getStartedAt()] =
          std::make_unique<Tape>(fs::exists(first) ? first : path);
    }
    return partners;
  }();
  const auto found = kPartners.find(tape.definitions().run.getStartedAt());
  return *(found != kPartners.end() ? found : kPartners.begin())->second;
}

void ReadStop(const Tape& tape, StopId id, bool json) {
  const StopView stop = tape.At(id);
  Attempt([&] { cli::ShowStop(tape, stop, {}, json); });
  Attempt([&] { cli::ShowCode(tape, stop, {}, json); });
  for (const char* name : {"arg0", "1", "shared", "local"}) {
    if (!IsHalt(*stop.stop) && std::string_view(name).size() > 4) break;
    Attempt([&] {
      const Array array = SelectArray(tape, stop, {.buffer = name, .count = 1});
      array.ForEachPiece([&](ByteView element) { std::ignore = array.type.Format(element); });
      if (array.buffer && json) std::ignore = HistoryOf(tape, array);
    });
  }
  const auto warps = stop.stop->getHalt().getWarps();
  if (warps.size() != 0) std::ignore = ThreadsOf(tape, stop, warps[0]);
}

void ReadAnyTape(ByteView bytes) {
  const fs::path path = testing::AsFile(bytes);
  const Tape tape(path, {.tell = [](std::string_view) {}});
  // A tape that cannot be walked teaches the readers below nothing, and they are slow.
  for (EventStream events(tape); events.NextIntact();) std::ignore = events.event();
  // Each input takes half of the ways, chosen by its bytes so that a fault can be repeated.
  const std::uint64_t choice = FingerprintOf(bytes).low;
  const std::uint64_t stops = tape.counts().stops;
  const bool json = (choice & 1) != 0;
  if (stops != 0)
    Attempt([&] {
      ReadStop(tape, StopId{(choice & 2) != 0 ? stops - 1 : (choice >> 8) % stops}, json);
    });
  if ((choice & 4) != 0) {
    Attempt([&] { std::ignore = VerifyTape(path); });
    Attempt([&] { std::ignore = TraceOf(tape); });
    Attempt([&] { std::ignore = TimeKernels(tape); });
    Attempt([&] {
      if (const auto fatal = FatalStop(tape)) std::ignore = cli::FatalLines(tape, *fatal);
    });
    std::ignore = CheckRun(tape, /*allow_infinity=*/false);
  } else {
    const Tape& other = Partner(tape);
    const Report report = (choice & 8) != 0 ? DiffRuns(tape, other, {}) : DiffRuns(other, tape, {});
    json ? cli::ReportJson(report).Print() : void(cli::ReportLines(report));
  }
}

}  // namespace
}  // namespace warptape

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return warptape::testing::Fuzz(data, size, warptape::ReadAnyTape);
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  const auto mutated = warptape::testing::MutateTape(std::as_bytes(std::span(data, size)), seed);
  return warptape::testing::Deliver(mutated, data, size, most);
}

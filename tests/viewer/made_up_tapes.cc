// Writes the tapes that tests and benchmarks need and no recording gives:
//
//   made_up_tapes NAME FILE
//   made_up_tapes SHAPE FILE SIZE [other]
// or one of the shapes in large_tapes.h:  made_up_tapes SHAPE FILE SIZE [other]
#include <cmath>

#include "tests/support/large_tapes.h"
#include "tests/support/tape_builder.h"

namespace warptape::testing {
namespace {

constexpr std::uint64_t kSide = 256;
constexpr std::uint64_t kField = 0x7f00'0000'0000;
constexpr std::uint64_t kCounts = 0x7f00'0100'0000;
// In every place where a tape has text. It runs if any of them is taken for markup.
constexpr const char* kMarkup =
    R"(</script><!--<script><img src=x onerror="document.title='hit'">)";

void Mark(TapeBuilder& tape, std::uint64_t range, const std::string& name) {
  Draft<schema::Event> event;
  event->initMark().setRange(range);
  name.empty() ? event->getMark().setEnd() : event->getMark().setBegin(name);
  tape.writer().Add(event->asReader());
}

// Twelve rounds on three streams, in NVTX ranges. Element [100,37] turns into a NaN in round 5.
void WriteStreams(TapeBuilder& tape) {
  const BufferId field = tape.Allocate(kField, Bytes(kSide * kSide * sizeof(float)));
  const BufferId counts = tape.Global("counts", kCounts, Bytes(64 * sizeof(std::int64_t)));
  const std::uint32_t ripple = tape.Kernel("ripple(float*, int)", {8, 4});
  const std::uint32_t tally = tape.Kernel("tally(long*, float const*)", {8, 8});
  std::uint64_t now = 0;
  const auto took = [&](std::uint64_t duration) {
    Draft<schema::Timing> timing;
    timing->setOperation(tape.writer().counts().operations - 1);
    timing->setStart(std::exchange(now, now + duration + 4000));
    timing->setDuration(duration);
    tape.writer().Add(timing->asReader());
  };
  Mark(tape, 100, "solve");
  for (std::uint64_t round = 0; round < 12; ++round) {
    Mark(tape, round, fmt::format("round {}", round));
    const std::span<float> values = tape.Memory<float>(field);
    for (std::uint64_t i = 0; i < values.size(); ++i) {
      const double distance =
          std::hypot(static_cast<int>(i % kSide) - 90, static_cast<int>(i / kSide) - 110);
      values[i] = static_cast<float>(std::cos((distance / 9) - static_cast<double>(round)) *
                                     std::exp(-distance / 120));
    }
    if (round >= 5) values[(100 * kSide) + 37] = NAN;
    if (round >= 8) values[(104 * kSide) + 41] = INFINITY;
    tape.UseStream(1);
    tape.Launch(ripple, {kField, round});
    took(40'000 + (round * 3000));
    tape.Memory<std::int64_t>(counts)[round] = INT64_MAX - static_cast<std::int64_t>(round);
    tape.UseStream(2);
    tape.Launch(tally, {kCounts, kField});
    took(18'000);
    tape.UseStream(3);
    tape.CopyToHost(counts, 0, 512);
    took(6000);
    Mark(tape, round, "");
  }
  Mark(tape, 100, "");
}

void SetFrame(schema::Frame::Builder frame, std::uint32_t line) {
  frame.setFunction(kMarkup);
  frame.setFile(kMarkup);
  frame.setLine(line);
}

// A hang, in which one warp spins and 39 wait at a barrier.
void WriteMarkup(TapeBuilder& tape) {
  Draft<schema::Definition> definition;
  definition->initSource().setId(1);
  definition->getSource().setPath(kMarkup);
  const std::string text =
      fmt::format("\xef\xbb\xbf{}\r\nspin(); // é\xff\r\nwait();\r\n", kMarkup);
  tape.writer().StoreBlob(AsBytes(std::string_view(text)), definition->getSource().initText());
  tape.writer().Define(*definition);
  tape.writer().AddGap(schema::Gap::Subject::CODE, kMarkup);
  tape.Global(kMarkup, kField, Bytes(64));
  Mark(tape, 1, kMarkup);
  tape.edit_operation = [](auto operation) { operation.getLaunch().getBlock().setX(128); };
  tape.edit_stop = [](schema::Stop::Builder stop) {
    stop.setKind(schema::Stop::Kind::HANG);
    schema::Halt::Builder halt = stop.initHalt();
    halt.setLocation(kMarkup);
    halt.setMessage(kMarkup);
    for (std::uint32_t i = 0; schema::Warp::Builder warp : halt.initWarps(40)) {
      warp.initBlock().setX(i / 4);
      warp.initFirstThread().setX(i % 4 * 32);
      warp.setValidLanes(UINT32_MAX);
      warp.setActiveLanes(i == 0 ? 1 : UINT32_MAX);
      warp.setWaitsAtBarrier(i != 0);
      SetFrame(warp.initFrames(1)[0], i++ == 0 ? 2 : 3);
    }
    schema::Frame::Builder frame = halt.initThreads(1)[0].initFrames(1)[0];
    SetFrame(frame, 2);
    auto variables = frame.initVariables(3);
    variables[0].setName(kMarkup);
    variables[0].setValue(kMarkup);
    variables[1].setName("gone");
    variables[1].setTrust(schema::Variable::Trust::OPTIMISED_OUT);
    variables[2].setName("point");
    variables[2].setValue("{x = 4}");
    variables[2].initMembers(1)[0].setName("x");
    variables[2].getMembers()[0].setValue("4");
  };
  tape.Launch(tape.Kernel(kMarkup, {8}), {kField});
}

void WriteNamed(std::string_view name, const std::filesystem::path& path) {
  TapeBuilder tape(path, name == "trace"         ? schema::Level::TRACE
                         : name == "fingerprint" ? schema::Level::FINGERPRINT
                                                 : schema::Level::FULL);
  if (name != "empty") name == "markup" ? WriteMarkup(tape) : WriteStreams(tape);
  tape.Finish();
}

// An "array" is one buffer of `size` MiB, all of which differs in the other run.
void WriteSized(std::string_view shape, const std::filesystem::path& path, std::uint32_t size,
                bool other) {
  if (shape != "array") return WriteShape(path, shape, size, other);
  WriteLargeArray(path, {std::uint64_t{size} << 18, other ? 1.0 : 0.0, 40});
}

}  // namespace
}  // namespace warptape::testing

// NOLINTNEXTLINE(bugprone-exception-escape): ending so fails the test that ran it.
int main(int argc, char** argv) {
  if (argc < 3) return 2;
  argc == 3 ? warptape::testing::WriteNamed(argv[1], argv[2])
            : warptape::testing::WriteSized(argv[1], argv[2], std::stoi(argv[3]), argc > 4);
  return 0;
}

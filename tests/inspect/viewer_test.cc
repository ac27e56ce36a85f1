// What the viewer computes, against plain loops over the same made-up runs.
#include <cmath>
#include <future>
#include <numeric>

#include "inspect/abridged.h"
#include "inspect/dap/breakpoints.h"
#include "inspect/history.h"
#include "inspect/viewer/error_curve.h"
#include "inspect/viewer/histogram.h"
#include "inspect/viewer/matrix_choice.h"
#include "tests/inspect/program.h"

namespace warptape::testing {
namespace {

using viewer::Direction;
using viewer::HeatMap;
using viewer::Matrix;
using viewer::Scale;
using Show = viewer::MatrixChoice::Show;

class Viewing : public Recordings {
 public:
  viewer::Session& Open(const Play& play) {
    a.emplace(Record(0, play));
    b.emplace(Record(1, play));
    return session.emplace(*a, &*b, rules);
  }

  Matrix Choose(std::uint64_t stop, const ArrayRequest& request, Show show = Show::kValues) {
    return ChooseMatrix(
        *session, {.moment = session->MomentOf(kA, StopId{stop}), .request = request, .show = show},
        {});
  }

  std::optional<Tape> a, b;
  std::optional<viewer::Session> session;
};

TEST_F(Viewing, EachCellOfAnyWindowIsTheMeanOfItsElements) {
  constexpr std::uint64_t kCount = 100'000;
  // The zeros cover three whole chunks, which are not read.
  const auto value = [](std::uint64_t i) {
    return i > 15'000 && i < 70'000 ? 0 : static_cast<double>(i * i % 1009);
  };
  Open([&](Program& p) {
    const BufferId buffer = p.Zeros((kCount + 3) * 4);
    p.Write<float>(buffer, kCount, value, 3);
    p.Call("fill(float*)", {p.Address(buffer) + 12});
  });
  std::mt19937_64 random(1);
  for (int round = 0; round < 30; ++round) {
    const std::uint64_t columns = 1 + (random() % (round % 2 == 0 ? 300 : 40'000));
    const Matrix matrix = Choose(0, {.buffer = "arg0", .shape = {columns}});
    const HeatMap map =
        HeatMapOf(matrix, {random() % 200, random() % columns, random() % 2000, random() % 50'000},
                  1 + (random() % 20), Scale::kLinear, {});
    const viewer::Window& window = map.window;
    std::vector<std::pair<double, double>> sums(map.cells.size());
    for (std::uint64_t i = 0; i < kCount; ++i) {
      const std::uint64_t y = (i / columns) - window.row;
      const std::uint64_t x = (i % columns) - window.column;
      if (y >= window.rows || x >= window.columns) continue;
      auto& [total, count] = sums.at((y / map.cell_rows * map.width) + (x / map.cell_columns));
      total += value(i);
      ++count;
    }
    const double level_size = (map.high - map.low) / (HeatMap::kLevels - 1);
    for (std::size_t i = 0; const auto& [total, count] : sums) {
      const std::uint8_t cell = map.cells[i++];
      ASSERT_EQ(cell == HeatMap::kOutside, count == 0) << round;
      if (count == 0) continue;
      ASSERT_NEAR(map.low + (cell * level_size), total / count, (level_size * 0.51) + 1e-9)
          << round;
    }
  }
}

TEST_F(Viewing, OneWrongElementAmongMillionsShowsEvenInAQuickLook) {
  constexpr std::uint64_t kWrong = (700 * 1024) + 300;
  Open([&](Program& p) {
    const BufferId buffer = p.Zeros(4 << 20);
    p.Write<float>(buffer, 1 << 20,
                   [&](auto i) { return p.second && i == kWrong ? -5 : Program::Ramp(i); });
    p.Call("fill(float*)", {p.Address(buffer)});
  });
  const HeatMap map =
      HeatMapOf(Choose(0, {"arg0"}, Show::kDifference), {}, 128, Scale::kLinear, {.chunks = 3});
  EXPECT_FALSE(map.sampled);
  EXPECT_EQ(std::ranges::count(map.cells, HeatMap::kZero), (128 * 128) - 1);
  EXPECT_LT(map.cells[(700 / 8 * 128) + (300 / 8)], HeatMap::kLevels);
  EXPECT_NEAR(map.low, -5 - Program::Ramp(kWrong), 1e-3);
  ASSERT_TRUE(map.focus);
  EXPECT_LT(700 - map.focus->row, map.focus->rows);
  EXPECT_LT(300 - map.focus->column, map.focus->columns);

  const HeatMap values = HeatMapOf(Choose(0, {"arg0"}), {}, 128, Scale::kLinear, {.chunks = 8});
  EXPECT_TRUE(values.sampled);
  EXPECT_LT(std::ranges::max(values.cells), HeatMap::kLevels);
  EXPECT_THROW(std::ignore = HeatMapOf(Choose(0, {"arg0"}), {}, 128, Scale::kLinear,
                                       {.abandoned = [] { return true; }}),
               Error);
}

TEST_F(Viewing, AMostlyEmptyBufferIsExactInAQuickLook) {
  constexpr std::uint64_t kCount = 1 << 20;
  Open([&](Program& p) {
    const BufferId buffer = p.Zeros(4 * kCount);
    p.Memory<float>(buffer)[600'003] = 8;
    p.Call("poke(float*)", {p.Address(buffer)});
  });
  const viewer::Budget few{.chunks = 8};
  // The elements of the second type straddle the chunks.
  for (const char* type : {"f32", "{x:f32,y:f32,z:f32}"}) {
    const Matrix matrix = Choose(0, {"arg0", type});
    const viewer::Histogram found = HistogramOf(matrix, Scale::kLinear, few);
    EXPECT_FALSE(found.sampled);
    EXPECT_EQ(found.nonzero.first * matrix.array.type.size, 4 * 600'003);
    EXPECT_EQ(found.zero.count, matrix.array.count - 1);
    EXPECT_EQ(found.bins.front(), matrix.array.count - 1);
    EXPECT_DOUBLE_EQ(found.mean, 8.0 / static_cast<double>(matrix.array.count));
  }
  const HeatMap map = HeatMapOf(Choose(0, {"arg0"}), {}, 128, Scale::kLinear, few);
  EXPECT_FALSE(map.sampled);
  EXPECT_EQ(map.high, 8.0 / 64);
}

TEST_F(Viewing, GarbageThatNothingWroteIsNotReadAndASampleKeepsTheMean) {
  Open([&](Program& p) {
    const BufferId fresh = p.Fresh(16 * kChunkSize);
    const BufferId half = p.Zeros(16 * kChunkSize);
    p.Write<float>(fresh, 1, [&](auto) { return p.second ? 3 : 1; });
    p.Write<float>(half, 2 * kChunkSize, [](auto) { return 2; });
    p.Call("poke(float*, float*)", {p.Address(fresh), p.Address(half)});
  });
  const viewer::Histogram difference =
      HistogramOf(Choose(0, {"arg0"}, Show::kDifference), Scale::kLinear, {.chunks = 1});
  EXPECT_FALSE(difference.sampled);
  EXPECT_EQ(difference.nonzero.count, 1);
  const viewer::Histogram values = HistogramOf(Choose(0, {"arg1"}), Scale::kLinear, {.chunks = 2});
  EXPECT_TRUE(values.sampled);
  EXPECT_EQ(values.mean, 1);
}

TEST_F(Viewing, AQuickReportEndsAtTheFirstDivergenceAndTheFullOneCountsAll) {
  Open([](Program& p) {
    const BufferId buffer = p.Zeros(64);
    for (int i = 0; i < 1500; ++i) {
      p.Memory<float>(buffer)[0] = static_cast<float>(p.second && i >= 7 ? -i : i);
      p.Call("step(float*)", {p.Address(buffer)});
    }
  });
  const Report& quick = session->report({.chunks = 1});
  const Report& full = session->report();
  EXPECT_TRUE(quick.partial);
  EXPECT_LT(quick.paired, 1500);
  EXPECT_FALSE(full.partial);
  EXPECT_EQ(full.spread.inherited, 1492);
  for (const Report* report : {&quick, &full}) {
    EXPECT_EQ(report->divergences.at(0).step().stop, StopId{7});
    EXPECT_EQ(report->divergences[0].cause, Cause::kNondeterminism);
  }
}

TEST_F(Viewing, ADifferenceLeavesOutFreshGarbageAndKeepsTheLastBitOfAnInteger) {
  Open([](Program& p) {
    const BufferId buffer = p.Fresh(800);
    p.Write<std::int64_t>(buffer, 50,
                          [&](auto i) { return INT64_MAX - (p.second && i == 7 ? 1 : 0); });
    p.Call("count(long*)", {p.Address(buffer)});
  });
  const Matrix matrix = Choose(0, {"arg0"}, Show::kDifference);
  const viewer::Histogram found = HistogramOf(matrix, Scale::kLinear, {});
  EXPECT_EQ(found.nonzero.count, 1);
  EXPECT_EQ(found.nonzero.first, 7);
  EXPECT_EQ(found.least.value, -1);
  EXPECT_TRUE(TableOf(matrix, {9, 9, 1, 1})[0][0].untouched);
}

TEST_F(Viewing, ADifferenceFollowsATensorThatTheAllocatorMoved) {
  Open([](Program& p) {
    const BufferId slab = p.Zeros(2 << 20);
    for (const std::size_t first : {1024U, 4096U}) {
      const std::size_t at = first + (p.second ? 65'536 : 0);
      p.Write<float>(
          slab, 64, [&](auto i) { return p.second && i == 5 ? 0.5 : Program::Ramp(i); }, at);
      p.Call("fill(float*)", {p.Address(slab) + (4 * at)});
    }
  });
  const viewer::Histogram found = HistogramOf(
      Choose(1, {.buffer = "arg0", .count = 64}, Show::kDifference), Scale::kLinear, {});
  EXPECT_EQ(found.nonzero.count, 1);
  EXPECT_EQ(found.nonzero.first, 5);
}

TEST_F(Viewing, AHistogramAccountsForEveryElementOfEveryType) {
  constexpr std::size_t kSize = 70'000 * 2;
  const Bytes noise = warptape::testing::Noise(kSize, 3);
  Open([&](Program& p) { p.Call("use(void*)", {p.Address(p.Global("data", 0x1000, noise))}); });
  for (const char* type :
       {"u8", "i16", "u32", "i64", "f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64"}) {
    const Scalar scalar = *ScalarNamed(type);
    std::uint64_t nans = 0;
    std::uint64_t finite = 0;
    double least = HUGE_VAL;
    for (std::size_t at = 0; at < kSize; at += SizeOf(scalar)) {
      const double number =
          std::strtod(FormatScalar(scalar, ByteView(noise).subspan(at)).c_str(), nullptr);
      nans += std::isnan(number) ? 1 : 0;
      finite += std::isfinite(number) ? 1 : 0;
      if (std::isfinite(number)) least = std::min(least, number);
    }
    const viewer::Histogram found = HistogramOf(Choose(0, {"data", type}), Scale::kLinear, {});
    EXPECT_EQ(found.nan.count, nans) << type;
    EXPECT_EQ(std::reduce(found.bins.begin(), found.bins.end()), finite) << type;
    EXPECT_NEAR(found.least.value, least, std::abs(least) * 1e-6) << type;
  }
}

TEST_F(Viewing, BytesThatTheTapeLacksAreNeverDrawnAsNumbers) {
  level = schema::Level::FINGERPRINT;
  Open([](Program& p) {
    p.Fill(p.Zeros(4096), p.second ? 2 : 1);
    p.Call("idle(float*)", {p.Address(p.Zeros(kChunkSize))});
  });
  EXPECT_TRUE(HeatMapOf(Choose(1, {"arg0"}), {}, 64, Scale::kLinear, {}).missing);
  for (const Show show : {Show::kValues, Show::kChange, Show::kDifference}) {
    const HeatMap map = HeatMapOf(Choose(0, {"arg0"}, show), {}, 64, Scale::kLinear, {});
    EXPECT_EQ(map.cells, std::vector<std::uint8_t>(1024, HeatMap::kMissing));
    EXPECT_TRUE(map.missing);
  }
}

TEST_F(Viewing, TheCurveStartsExactlyWhereTheRunsPart) {
  Open([](Program& p) {
    const BufferId buffer = p.Zeros(64);
    for (std::uint64_t i = 1; i <= 1000; ++i) {
      p.Memory<float>(buffer)[0] = static_cast<float>(i + (p.second && i >= 617 ? i - 616 : 0));
      p.Call("step(float*)", {p.Address(buffer)}, p.second ? 2 : 1);
    }
  });
  for (const std::uint64_t chunks : {std::uint64_t{1}, UINT64_MAX}) {
    const viewer::ErrorCurve curve =
        viewer::ErrorCurveOf(session->pairing(), rules, session->report(), {1, 1000}, 20, {chunks});
    EXPECT_EQ(curve.divergence, 617);
    EXPECT_EQ(curve.sampled, chunks == 1);
    EXPECT_LE(curve.points.size(), 22);
    EXPECT_EQ(std::ranges::count(curve.points, 617, &viewer::ErrorCurve::Point::launch), 1);
    for (const auto& point : curve.points) {
      EXPECT_EQ(point.errors.absolute, std::max<std::uint64_t>(point.launch, 616) - 616);
    }
  }
}

TEST_F(Viewing, SteppingMeetsLateHaltsBeforeTheirLaunchesBothWays) {
  Open([](Program& p) {
    const BufferId buffer = p.Zeros(64);
    const DeviceState before = p.writer().state();
    for (int i = 0; i < 3; ++i) p.Fill(buffer, i);
    for (const std::uint64_t operation : {2U, 0U, 2U}) p.Halt(OperationId{operation}, before, {});
  });
  const viewer::Outline& outline = session->outline(kA);
  const auto walk = [&](Direction direction, Direction away) {
    std::vector<std::uint64_t> stops;
    for (auto at = outline.Last(away); at; at = outline.Step(*at, direction))
      stops.push_back(Number(*at->stop));
    return stops;
  };
  EXPECT_EQ(walk(Direction::kForward, Direction::kBack),
            (std::vector<std::uint64_t>{4, 0, 1, 3, 5, 2}));
  EXPECT_EQ(walk(Direction::kBack, Direction::kForward),
            (std::vector<std::uint64_t>{2, 5, 3, 1, 0, 4}));
  EXPECT_EQ(outline.NextHalt(session->MomentOf(kA, StopId{0}), Direction::kForward)->stop,
            StopId{3});
  EXPECT_EQ(outline.NextHalt(session->MomentOf(kA, StopId{0}), Direction::kBack)->stop, StopId{4});
}

// Buffers come and go at few addresses. Some launches have halts, which are written at the end.
void Churn(Program& p) {
  std::mt19937_64 random(2);
  std::vector<std::optional<BufferId>> slots(6);
  std::vector<std::pair<OperationId, DeviceState>> halts;
  const BufferId kept = p.Zeros(kChunkSize + 8);
  for (int i = 0; i < 700; ++i) {
    const std::size_t slot = random() % slots.size();
    if (!slots[slot]) {
      slots[slot] = p.Allocate(0x1000 * (slot + 1), Noise(64, random()));
    } else if (random() % 2 == 0) {
      p.Free(*std::exchange(slots[slot], std::nullopt));
    }
    if (i % 50 == 0) halts.emplace_back(OperationId(i), p.writer().state());
    if (slots[slot]) p.Memory<int>(*slots[slot])[0] = i;
    if (i % 7 == 0) p.Memory<int>(kept)[i % 2 == 0 ? 0 : kChunkSize / 4] = i;
    p.Call("step(int*)", {p.Address(kept)});
  }
  for (const auto& [operation, before] : halts) {
    Draft<schema::Event> event;
    schema::Stop::Builder stop = event->initStop();
    stop.setKind(schema::Stop::Kind::BREAKPOINT);
    stop.setOperationsBack(699 - Number(operation));
    std::vector<ChunkChange> changes{{kept, 1, {Number(operation), 1}}};
    WriteChanges(changes, stop);
    stop.initUnread(1).set(0, Number(before.buffers().rbegin()->first));
    p.writer().Add(event->asReader());
  }
}

::testing::AssertionResult SameBuffers(const DeviceState& found, const DeviceState& expected) {
  for (const auto& [id, buffer] : expected.buffers()) {
    const BufferState* ours = found.Containing(buffer.address);
    if (ours == nullptr || ours->id != id || ours->current != buffer.current ||
        !std::ranges::equal(ours->baseline(), buffer.baseline())) {
      return ::testing::AssertionFailure() << "buffer " << Number(id);
    }
  }
  return ::testing::AssertionResult(found.buffers().size() == expected.buffers().size());
}

TEST_F(Viewing, APlayheadHasTheTapesStateAfterAnyMoves) {
  const Tape tape(Record(0, Churn));
  viewer::Playhead playhead(tape);
  std::mt19937_64 random(3);
  std::uint64_t at = 0;
  for (int round = 0; round < 300; ++round) {
    at = (round % 20 == 0 ? random() : at + 700 + (random() % 21) - 10) % 700;
    if (round % 4 == 0) {
      playhead.MoveTo({OperationId{at}});
      ASSERT_TRUE(SameBuffers(playhead.view().state, tape.StateBefore(OperationId{at}))) << round;
      continue;
    }
    const StopId stop{round % 4 == 1 ? 700 + (at / 50) : at};
    playhead.MoveTo({.stop = stop});
    const StopView expected = tape.At(stop);
    ASSERT_EQ(playhead.view().operation_id, expected.operation_id);
    ASSERT_TRUE(SameBuffers(playhead.view().state, expected.state)) << round;
  }
}

TEST_F(Viewing, SteppingEitherWayNeverRebuildsTheState) {
  Open(Churn);
  const viewer::Outline& outline = session->outline(kA);
  viewer::Playhead playhead(*a);
  viewer::Moment at = outline.EndOf(OperationId{400});
  for (const auto& [direction, steps] :
       {std::pair(Direction::kBack, 100), {Direction::kForward, 350}}) {
    for (int i = 0; i < steps; ++i, at = *outline.Step(at, direction)) playhead.MoveTo(at);
  }
  EXPECT_EQ(playhead.jumps(), 1);
}

TEST_F(Viewing, AViewThatIsHeldStaysAsItIsWhileOtherThreadsMove) {
  Open(Churn);
  const auto visit = [&](std::uint64_t first) {
    for (std::uint64_t stop = first; stop < first + 30; ++stop) {
      const auto view = session->View(kA, {.stop = StopId{stop}});
      std::ignore = session->View(kA, {.stop = StopId{stop + 3}});
      EXPECT_TRUE(SameBuffers(view->state, a->At(StopId{stop}).state));
    }
  };
  auto other = std::async(std::launch::async, visit, 10);
  visit(0);
  other.get();
}

TEST_F(Viewing, StepsAndContinuePassOverOperationsWithoutAStop) {
  Open([](Program& p) {
    const BufferId buffer = p.Zeros(64);
    for (const char* name : {"first", "second", "first"}) {
      Draft<schema::Event> event;
      event->initOperation().setOpaque("unswept");
      for (int i = 0; i < 100; ++i) p.writer().Add(event->asReader());
      p.Fill(buffer, 0, name);
    }
  });
  const viewer::Outline& outline = session->outline(kA);
  const viewer::Moment between{OperationId{150}};
  EXPECT_EQ(outline.Step(between, Direction::kBack)->stop, StopId{0});
  EXPECT_EQ(outline.Step(between, Direction::kForward)->stop, StopId{1});
  EXPECT_FALSE(outline.Step(*outline.Last(Direction::kBack), Direction::kBack));
  dap::Breakpoints breakpoints(outline);
  breakpoints.SetFunctions({"first", "unswept"});
  EXPECT_EQ(breakpoints.Continue(between, Direction::kForward)->stop, StopId{2});
  EXPECT_EQ(breakpoints.Continue(between, Direction::kBack)->stop, StopId{0});
}

TEST_F(Viewing, OfRangesThatAreNeverClosedOnlyTheInnermostAreNamed) {
  Open([](Program& p) {
    for (std::uint64_t i = 0; i < 1000; ++i) {
      Draft<schema::Event> event;
      event->initMark().setRange(i);
      event->getMark().setBegin(std::to_string(i));
      p.writer().Add(event->asReader());
    }
    p.Fill(p.Zeros(64), 0);
  });
  const std::vector<std::string> names = session->outline(kA).RangesAround({}, 1);
  ASSERT_EQ(names.size(), 12);
  EXPECT_EQ(names.back(), "999");
}

TEST(Abridged, DropsTheInnermostTemplateArgumentsFirst) {
  const std::string name = "void sort<Pair<Key<float>, int>, 4>(Span<float>, int)";
  EXPECT_EQ(Abridged(name, name.size()), name);
  EXPECT_EQ(Abridged(name, name.size() - 1), "void sort<Pair<Key<…>, int>, 4>(Span<float>, int)");
  EXPECT_EQ(Abridged(name, 44), "void sort<Pair<…>, 4>(Span<float>, int)");
  EXPECT_EQ(Abridged(name, 32), "void sort<…>(Span<…>, int)");
  EXPECT_EQ(Abridged(name, 14), "void sort<…");
}

TEST_F(Viewing, ALongRunIsMergedForTheStripAndReadInPartForAHistory) {
  Open([](Program& p) {
    const BufferId buffer = p.Zeros(64);
    for (int i = 0; i < 500; ++i) p.Fill(buffer, i);
  });
  const viewer::Strip strip = StripOf(session->outline(kA), viewer::Axis::kOrder, {0, 500}, 30);
  EXPECT_LE(strip.streams.at(0).size(), 31);
  std::uint64_t merged = 0;
  for (const viewer::Strip::Span& span : strip.streams[0]) merged += span.count;
  EXPECT_EQ(merged, 500);

  const History history =
      HistoryNear(session->timeline(kA), Choose(250, {"arg0"}).array, OperationId{250}, 10);
  EXPECT_TRUE(history.earlier && history.later);
  ASSERT_EQ(history.revisions.size(), 20);
  EXPECT_EQ(history.revisions.front().stop, StopId{240});
  EXPECT_EQ(Load<float>(history.initial), 240);
}

}  // namespace
}  // namespace warptape::testing

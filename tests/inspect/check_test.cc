#include "inspect/check/check.h"

#include <cmath>

#include "inspect/history.h"
#include "tests/inspect/program.h"

namespace warptape::testing {
namespace {

using Order = schema::Order::Kind;

class Check : public Recordings {
 protected:
  std::vector<Finding> Findings(const Play& play, bool allow_infinity = false) {
    const CheckReport report = CheckRun(Tape(Record(0, play)), allow_infinity);
    EXPECT_TRUE(report.doubts.empty());
    return report.findings;
  }

  // One stream fills a buffer, `between` runs, and another stream reads the buffer.
  std::vector<Finding> Handover(const Play& between, schema::Stream::Kind reader = {}) {
    return Findings([&](Program& p) {
      const BufferId data = p.Fresh(400);
      p.UseStream(2, schema::Stream::Kind::BLOCKING);
      p.Fill(data, 1);
      between(p);
      p.UseStream(reader == schema::Stream::Kind::LEGACY ? 1 : 3, reader);
      p.Scale(p.Fresh(400), data, 2);
    });
  }
};

void InGraph(Program& p, std::uint64_t launch, std::uint32_t node,
             const std::vector<std::uint32_t>& after) {
  p.edit_operation = [=](schema::Operation::Builder operation) {
    schema::GraphNode::Builder out = operation.initGraphNode();
    out.setGraph(1);
    out.setGraphLaunch(launch);
    out.setNode(node);
    out.setAfter(kj::arrayPtr(after.data(), after.size()));
  };
}

TEST_F(Check, NamesTheFirstInfinityAndNanButNotPoisonOrFreshMemory) {
  for (const std::string name : {"root(float*)", "root"}) {
    const auto play = [&](Program& p) {
      const BufferId data = p.Fresh(1 << 18);
      p.Memset(p.Fresh(400), 0xff);
      for (const float odd : {1.0F, INFINITY, NAN, -NAN}) {
        p.Write<float>(
            data, 20'000,
            [&](auto i) {
              return i == 17'000 ? odd : Program::Ramp(i + p.writer().counts().stops);
            },
            64);
        p.Call(name, {p.Address(data) + 256});
      }
    };
    const std::vector<Finding> found = Findings(play);
    ASSERT_EQ(found.size(), 2);
    EXPECT_EQ(std::tuple(found[0].kind, found[0].step.launch),
              std::tuple(Finding::Kind::kInfinity, 2));
    EXPECT_EQ(std::tuple(found[1].kind, found[1].step.launch, found[1].buffer, found[1].index),
              std::tuple(Finding::Kind::kNan, 3, "arg0", 17'000));
    EXPECT_EQ(Findings(play, /*allow_infinity=*/true).size(), 1);
  }
}

TEST_F(Check, NegativeIntegersAreNoNans) {
  EXPECT_TRUE(Findings([](Program& p) {
                const BufferId data = p.Fresh(400);
                p.Write<int>(data, 100, [](auto i) { return i - 50; });
                p.Call("argmax<float>", {p.Address(data)});
              }).empty());
}

TEST_F(Check, TwoStreamsNeedAnOrdering) {
  constexpr auto kOther = schema::Stream::Kind::NON_BLOCKING;
  const std::vector<Finding> found = Handover([](Program&) {}, kOther);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].text,
            "stop 0 (fill) on stream 2 changes bytes 0 to 399 of buffer 0, which stop 1 (scale) on "
            "stream 3 is given");
  EXPECT_EQ(Handover([](Program& p) { p.Order(Order::RECORD_EVENT, 1); }, kOther).size(), 1);
  EXPECT_EQ(Handover([](Program&) {}, schema::Stream::Kind::BLOCKING).size(), 1);

  EXPECT_TRUE(Handover([](Program&) {}, schema::Stream::Kind::LEGACY).empty());
  for (const Order wait : {Order::STREAM_WAITS_FOR_EVENT, Order::HOST_WAITS_FOR_EVENT,
                           Order::HOST_WAITS_FOR_STREAM, Order::HOST_WAITS_FOR_CONTEXT}) {
    const auto between = [&](Program& p) {
      p.Order(Order::RECORD_EVENT, 1);
      if (wait != Order::HOST_WAITS_FOR_STREAM) p.UseStream(3);
      p.Order(wait, 1);
    };
    EXPECT_TRUE(Handover(between, kOther).empty()) << Number(wait);
  }
}

TEST_F(Check, OnlyABlockingCopyOrdersEveryStreamAfterIt) {
  for (const bool blocking : {true, false}) {
    const auto play = [&](Program& p) {
      const BufferId data = p.Fresh(400);
      p.CopyFromHost(data, 0, Normal<float>(100, 1));
      if (blocking) p.Order(schema::Order::Kind::HOST_WAITS_FOR_STREAM);
      p.UseStream(2);
      p.Scale(data, data, 2);
    };
    EXPECT_EQ(Findings(play).empty(), blocking);
  }
}

TEST_F(Check, StreamsThatShareOutABufferAreSilentUntilTheyOverlap) {
  const auto play = [](std::size_t stride) {
    return [stride](Program& p) {
      const BufferId in = p.Fresh(800);
      const BufferId out = p.Fresh(800);
      for (std::uint32_t part = 0; part < 2; ++part) {
        p.UseStream(2 + part);
        p.CopyFromHost(in, 400 * std::size_t{part}, Normal<float>(100, part));
        p.Write<float>(out, 100, Program::Ramp, stride * part);
        p.Call("work(float*, float const*, long)", {p.Address(out), p.Address(in), part});
        p.CopyToHost(out, 400 * std::size_t{part}, 400);
      }
    };
  };
  EXPECT_TRUE(Findings(play(100)).empty());
  const std::vector<Finding> found = Findings(play(99));
  ASSERT_EQ(found.size(), 2);
  EXPECT_TRUE(found[0].text.ends_with("copies"));
  EXPECT_TRUE(found[1].text.ends_with("also changes"));
  EXPECT_EQ(found[1].index, 396);
}

TEST_F(Check, OnlyDependenciesOrderAGraphsNodes) {
  const auto play = [](std::uint32_t last_after) {
    return [last_after](Program& p) {
      const BufferId data = p.Fresh(400);
      InGraph(p, 1, 0, {});
      p.Fill(p.Fresh(400), 1, "other");
      InGraph(p, 1, 1, {});
      p.Fill(data, 1);
      InGraph(p, 1, 2, {last_after});
      p.Scale(p.Fresh(400), data, 2);
    };
  };
  EXPECT_TRUE(Findings(play(1)).empty());
  EXPECT_EQ(Findings(play(0)).at(0).other.value().kernel, "fill");
}

TEST_F(Check, AGraphThatOutlivesItsBufferIsFoundEvenIfTheAddressIsReused) {
  for (const bool reused : {false, true}) {
    const std::vector<Finding> found = Findings([&](Program& p) {
      const BufferId data = p.Fresh(400);
      const std::uint64_t address = p.Address(data);
      InGraph(p, 1, 0, {});
      p.Call("touch(float*)", {address});
      p.Free(data);
      if (reused) p.Allocate(address, Bytes(400));
      InGraph(p, 2, 0, {});
      p.Call("touch(float*)", {address});
    });
    EXPECT_TRUE(found.at(0).text.starts_with(
        "arg0, in node 0 of graph 1, points into buffer 0, which was allocated before stop 0 and "
        "freed before stop 1"));
  }
}

TEST_F(Check, TheEndOfARangeIsNoUseOfTheFreedBufferAfterIt) {
  const auto findings = [&](const std::string& kernel) {
    return Findings([&](Program& p) {
      const std::uint64_t begin = p.Address(p.Fresh(512));
      p.Free(p.Allocate(begin + 512, Bytes(512)));
      p.Call(kernel, {begin, begin + 512});
    });
  };
  EXPECT_TRUE(findings("sum(float*, float*)").empty());
  EXPECT_EQ(findings("add(float*, float const*)").size(), 1);
}

TEST_F(Check, ATapeWithoutBytesIsNeverClean) {
  level = schema::Level::FINGERPRINT;
  const Tape tape(Record(0, [](Program& p) { p.Fill(p.Fresh(400), 1); }));
  EXPECT_EQ(CheckRun(tape, false).doubts.size(), 1);
}

TEST_F(Check, AnElementsHistoryNamesTheLaunchThatOverranIntoIt) {
  const Tape tape(Record(0, [](Program& p) {
    const BufferId slab = p.Zeros(2048);
    for (const std::size_t count : {128U, 100U, 130U}) {
      const std::size_t first = count == 128 ? 128 : 0;
      p.Write<float>(slab, count, [&](auto) { return count; }, first);
      p.Call(first == 0 ? "lower(float*)" : "upper(float*)", {p.Address(slab) + (4 * first)});
    }
  }));
  const History history =
      HistoryOf(tape, SelectArray(tape, tape.At(StopId{0}), {.buffer = "arg0", .offset = 1}));
  EXPECT_EQ(Load<float>(history.initial), 0);
  ASSERT_EQ(history.revisions.size(), 2);
  const Revision& last = history.revisions[1];
  EXPECT_EQ(std::tuple(last.stop, Load<float>(last.value), last.through),
            std::tuple(StopId{2}, 130, "arg0 + 516 bytes"));
}

}  // namespace
}  // namespace warptape::testing

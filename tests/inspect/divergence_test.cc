// The first divergence, its cause, and what becomes of it.
#include <cmath>
#include <fstream>

#include "inspect/diff/arrays.h"
#include "tests/inspect/program.h"

namespace warptape::testing {
namespace {

using Culprit = Recordings;

TEST_F(Culprit, OtherCodeIsNamedAndItsHeirsAreKeptApart) {
  const Report report = Diff([](Program& p) {
    const BufferId in = p.Fresh(1 << 18);
    const BufferId out = p.Fresh(1 << 18);
    const BufferId apart = p.Fresh(400);
    p.Fill(in, 1);
    p.Write<float>(out, 1 << 16, [&](auto i) { return p.second && i % 1024 == 1023 ? 0 : i; });
    p.Call("relax(float*, float const*)", {p.Address(out), p.Address(in)}, p.second ? 2 : 1);
    p.Scale(in, out, 2);
    p.Fill(apart, p.second ? 5 : 6, "other");
    p.CopyToHost(in, 0, 1 << 18);
  });
  ASSERT_EQ(report.divergences.size(), 2);
  const Divergence& first = report.divergences[0];
  EXPECT_EQ(std::tuple(first.step().kernel, first.cause, first.buffers.at(0).name),
            std::tuple("relax", Cause::kCode, "arg0"));
  const Difference& found = first.buffers[0].difference;
  EXPECT_EQ(std::tuple(found.count, found.worst.index, found.pattern.Describe()),
            std::tuple(64, 65535, "every 1,024th from 1023 to 65535"));
  EXPECT_EQ(report.divergences[1].explanation, "arg1 is 6 in A and 5 in B");
  EXPECT_EQ(report.spread.kernels, (std::vector<std::string>{"scale", "copy to host"}));
  EXPECT_EQ(report.spread.reaches_host.value().stop, StopId{4});
  EXPECT_EQ(report.builds.at(0), "other machine code: relax");
}

TEST_F(Culprit, TheSameCodeOnTheSameInputsIsNondeterminism) {
  const auto play = [](Program& p) {
    const BufferId data = p.Fresh(400);
    p.Fill(data, 1);
    p.Scale(data, data, p.second ? 2 : 3);
  };
  EXPECT_EQ(First(play).cause, Cause::kNondeterminism);
}

TEST_F(Culprit, ACounterThatIsOffByOneIsAnArgument) {
  const Divergence first = First([](Program& p) {
    const BufferId data = p.Fresh(400);
    for (int i = 0; i < 5; ++i) p.Fill(data, p.second ? i + 1 : i);
  });
  EXPECT_EQ(std::tuple(first.cause.value(), first.step().launch), std::tuple(Cause::kArguments, 1));
}

TEST_F(Culprit, AForgottenSwapIsAnArgument) {
  const Divergence first = First([](Program& p) {
    BufferId from = p.Fresh(400);
    BufferId to = p.Fresh(400);
    p.Fill(from, 1);
    for (int i = 0; i < 3; ++i) {
      p.Scale(to, from, 2);
      if (!p.second) std::swap(from, to);
    }
  });
  EXPECT_EQ(std::tuple(first.cause.value(), first.step().launch), std::tuple(Cause::kArguments, 2));
}

TEST_F(Culprit, AFieldOfAStructIsAnArgumentButItsPaddingIsNot) {
  const Divergence first = First([](Program& p) {
    const BufferId out = p.Fresh(400);
    const std::uint32_t kernel = p.Kernel("run(Params)", {24});
    for (const std::uint64_t value : {1U, p.second ? 2U : 3U}) {
      p.Write<float>(out, 100, [&](auto) { return value; });
      p.Launch(kernel, {p.second ? 0xdeadU : 0xbeefU, p.Address(out), value});
    }
  });
  EXPECT_EQ(first.explanation, "arg0 differs at byte 16");
  EXPECT_EQ(first.buffers.at(0).name, "arg0+8");
}

TEST_F(Culprit, ATensorMapCountsByWhatItDescribes) {
  const auto play = [](std::int64_t box) {
    return [box](Program& p) {
      const BufferId out = p.Fresh(400);
      std::vector<std::uint64_t> map(16, p.second ? 77 : 99);
      map[0] = p.Address(out);
      Draft<schema::Event> event;
      schema::View::Builder view = event->initView();
      view.setValue(AsData(std::as_bytes(std::span(map))));
      view.initMemory().setAddress(p.Address(out));
      view.initSettings(1)[0].setName("boxDim");
      view.getSettings()[0].setValues({p.second ? box : 8});
      p.writer().Add(event->asReader());
      p.Write<float>(out, 100, [&](auto) { return p.second ? 1 : 2; });
      p.Launch(p.Kernel("store(CUtensorMap_st)", {128}), map);
    };
  };
  EXPECT_EQ(First(play(8)).cause, Cause::kNondeterminism);
  EXPECT_EQ(First(play(16)).explanation, "the texture or tensor map in arg0 differs in boxDim");
}

TEST_F(Culprit, ASmallerGridIsALaunchShape) {
  const auto play = [](Program& p) {
    const BufferId out = p.Fresh(4096);
    p.grid = p.second ? 31 : 32;
    p.Write<float>(out, 32 * std::size_t{p.grid}, Program::Ramp);
    p.Call("fill(float*)", {p.Address(out)});
  };
  const Divergence first = First(play);
  EXPECT_EQ(first.cause, Cause::kLaunchShape);
  EXPECT_EQ(first.buffers.at(0).difference.pattern.Describe(), "all from 992 to 1023");
}

TEST_F(Culprit, OtherDataFromTheHostTakesItsTypeFromALaterKernel) {
  const Divergence first = First([](Program& p) {
    const BufferId data = p.Fresh(400);
    p.CopyFromHost(data, 0, Normal<float>(100, p.second ? 1 : 2));
    p.Scale(data, data, 2);
  });
  EXPECT_EQ(first.cause, Cause::kHostInput);
  EXPECT_FALSE(first.buffers.at(0).difference.inferred);
}

TEST_F(Culprit, AToleratedDifferenceThatGrowsIsDrift) {
  rules.everywhere.atol = 1e-3;
  const Divergence first = First([](Program& p) {
    const BufferId in = p.Fresh(400);
    const BufferId out = p.Fresh(400);
    p.Fill(in, 1);
    p.Scale(in, in, p.second ? 2.0001 : 2, "nudge");
    p.Scale(out, in, 1000);
  });
  EXPECT_EQ(std::tuple(first.cause.value(), first.step().kernel),
            std::tuple(Cause::kDrift, std::string("scale")));
}

// A power of two changes only exponents, which agree. The bytes that differ stay as they were.
TEST_F(Culprit, ANumberCountsWholeThoughOnlyBytesThatAgreeWereChanged) {
  const Rules everywhere{.everywhere = {.atol = 1e-3}};
  const Rules for_one_kernel{.list = {{.kernel = "nudge", .atol = 1e-3}}};
  for (const std::string parameters : {"(float*)", ""}) {
    for (const Rules& each : {everywhere, for_one_kernel}) {
      rules = each;
      const Divergence first = First([&](Program& p) {
        const BufferId data = p.Fresh(400);
        p.Write<float>(data, 100, Program::Ramp);
        if (p.second) p.Memory<std::uint32_t>(data)[7] ^= 0x10;
        p.Call("nudge" + parameters, {p.Address(data)});
        for (float& value : p.Memory<float>(data)) value *= 4096;
        p.Call("magnify" + parameters, {p.Address(data)});
      });
      const Difference& found = first.buffers.at(0).difference;
      EXPECT_EQ(std::tuple(first.step().kernel, first.cause, found.count, found.first.index),
                std::tuple("magnify", Cause::kDrift, 1, 7));
    }
  }
}

TEST_F(Culprit, MissingIterationsAreASequence) {
  const Divergence first = First([](Program& p) {
    const BufferId data = p.Fresh(400);
    p.Fill(data, 1);
    for (int i = 0; i < (p.second ? 7 : 10); ++i) p.Scale(data, data, 2);
  });
  EXPECT_EQ(std::tuple(first.cause.value(), first.step().launch), std::tuple(Cause::kSequence, 8));
  EXPECT_FALSE(first.steps[kB]);
}

TEST_F(Culprit, AMissingMemsetIsASequenceEvenWhereItChangedNothing) {
  const Divergence first = First([](Program& p) {
    const BufferId sums = p.second ? p.Fresh(400) : p.Zeros(400);
    if (!p.second) p.Memset(sums, 0);
    p.Write<int>(sums, 100, [&](auto i) { return p.Memory<unsigned>(sums)[i] + 1; });
    p.Call("count(int*)", {p.Address(sums)});
  });
  EXPECT_EQ(first.cause, Cause::kSequence);
  EXPECT_EQ(first.step().what, "memset of 400 bytes to 0x0");
}

TEST_F(Culprit, AGlobalThatStartsDifferentlyIsCode) {
  const Divergence first = First([](Program& p) {
    const BufferId table = p.Global("table", p.Reserve(400), Normal<float>(100, p.second ? 1 : 2));
    const BufferId out = p.Fresh(400);
    std::ranges::copy(p.Memory(table), p.Memory(out).begin());
    p.Call("look_up(float*)", {p.Address(out)});
  });
  EXPECT_EQ(first.explanation, "table starts with other contents");
}

TEST_F(Culprit, AFaultInOneRunIsADivergence) {
  const Divergence first = First([](Program& p) {
    const BufferId data = p.Fresh(400);
    p.Fill(data, 1);
    if (p.second) p.edit_stop = [](auto stop) { stop.setKind(schema::Stop::Kind::FAULT); };
    p.Call("poke(float*, long)", {p.Address(data), p.second ? 1000U : 10U});
  });
  EXPECT_EQ(first.explanation, "it faults in B only, at stop 1; arg1 is 10 in A and 1000 in B");
}

TEST_F(Culprit, TwoStopsOfOneTapeDifferInWhatRanBetweenThem) {
  const Tape tape(Record(0, [](Program& p) {
    const BufferId data = p.Fresh(400);
    p.Fill(p.Fresh(400), 1);
    p.Fill(data, 1);
    p.Memory<float>(data)[7] = 0;
    p.Call("poke(float*)", {p.Address(data)});
  }));
  const auto buffers = DiffStops(tape, {StopId{1}, StopId{2}}, rules).divergences.at(0).buffers;
  ASSERT_EQ(buffers.size(), 1);
  EXPECT_EQ(buffers[0].difference.pattern.Describe(), "at 7");
  EXPECT_TRUE(IsSame(DiffStops(tape, {StopId{2}, StopId{2}}, rules)));
}

TEST_F(Culprit, RunsWithNothingInCommonDiffer) {
  const auto play = [](Program& p) {
    p.second ? p.Memset(p.Fresh(400), 1) : p.Fill(p.Fresh(400), 1);
  };
  EXPECT_EQ(First(play).cause, Cause::kSequence);
}

TEST_F(Culprit, NoToleranceHidesAnIntegerOrANewNan) {
  rules.everywhere = {.atol = 1e30, .rtol = 1e30, .ulps = UINT64_MAX};
  for (const std::string name : {"count(int*)", "count"}) {
    const auto play = [&](Program& p) {
      const BufferId out = p.Fresh(400);
      p.Write<int>(out, 100, [&](auto i) { return 1000 + i + (p.second && i == 7 ? 1 : 0); });
      p.Call(name, {p.Address(out)});
    };
    EXPECT_EQ(First(play).buffers.at(0).difference.errors.integers, 1) << name;
  }
  const auto play = [](Program& p) {
    const BufferId out = p.Fresh(400);
    p.Write<float>(out, 100, [&](auto i) { return p.second && i == 7 ? NAN : p.second; });
    p.Call("root(float*)", {p.Address(out)});
  };
  const Difference found = First(play).buffers.at(0).difference;
  EXPECT_EQ(std::tuple(found.count, found.worst.index, found.errors.not_finite),
            std::tuple(1, 7, 1));
}

TEST_F(Culprit, APlansRulesApplyToWhatTheyName) {
  std::ofstream(folder / "plan.toml") << "[[compare.rule]]\nkernel = 'n*ge'\nrtol = 1e-3\n"
                                         "[[compare.rule]]\nkernel = 'clock'\nbuffer = 'arg0'\n"
                                         "ignore = true\n[[compare.rule]]\nkernel = 'typo'\n";
  rules = Rules::Load(folder / "plan.toml");
  const auto play = [](const std::string& name) {
    return [name](Program& p) {
      const BufferId data = p.Fresh(400);
      p.Fill(p.Fresh(400), p.second ? 1 : 2, "clock");
      p.Fill(data, 1);
      p.Scale(data, data, p.second ? 2.0001 : 2, name);
      p.CopyToHost(data, 0, 400);
    };
  };
  const Report report = Diff(play("nudge"));
  EXPECT_TRUE(IsSame(report));
  EXPECT_EQ(std::tuple(report.tolerated, report.ignored), std::tuple(1, 1));
  EXPECT_TRUE(report.notes.at(0).ends_with("plan.toml:8: no kernel matches 'typo'"));
  EXPECT_EQ(First(play("shove")).step().kernel, "shove");
}

TEST_F(Culprit, NoiseExcusesRoundingButNeitherARaceNorABug) {
  const auto diff = [&](double again, double other) {
    const auto run = [&](std::uint64_t number, double factor) {
      return Record(number, [&](Program& p) {
        const BufferId data = p.Fresh(400);
        p.Fill(data, 1);
        p.Scale(data, data, 3 * factor, "sum");
        p.CopyToHost(data, 0, 400);
      });
    };
    const Tape noise(run(2, again));
    return DiffRuns(Tape(run(0, 1)), Tape(run(1, other)), rules, &noise);
  };
  const Report rounding = diff(1 + 3e-7, 1 - 6e-7);
  EXPECT_TRUE(IsSame(rounding));
  EXPECT_EQ(rounding.noisy, 1);
  EXPECT_EQ(diff(1 + 3e-7, 1.001).verdict(), Verdict::kDifferent);
  const Report race = diff(1.2, 1.1);
  EXPECT_EQ(race.verdict(), Verdict::kDifferent);
  EXPECT_TRUE(race.notes.at(0).ends_with("suspect a race"));
}

TEST_F(Culprit, BreakpointsAreReportedButDecideNothing) {
  const Report report = Diff([](Program& p) {
    const BufferId out = p.Fresh(400);
    const DeviceState before = p.writer().state();
    p.Fill(out, 1);
    Draft<schema::Halt> halt;
    halt->setLocation("heat.cu:42");
    auto variables = halt->initThreads(1)[0].initFrames(1)[0].initVariables(2);
    variables[0].setName("out");
    variables[0].setValue(fmt::format("{:#x}", p.Address(out)).c_str());
    variables[1].setName("sum");
    variables[1].setValue(p.second ? "2" : "1");
    p.writer().StoreBlob(BytesOf(std::array{1.5F, p.second ? 2.5F : 3.5F}),
                         halt->initSharedMemory(1)[0].initContents());
    p.Memory<float>(out)[0] = p.second ? 8 : 9;
    p.Halt(OperationId{0}, before, halt->asReader());
  });
  EXPECT_TRUE(IsSame(report));
  ASSERT_EQ(report.halts.size(), 2);
  EXPECT_EQ(report.halts[0].name, "sum");
  EXPECT_EQ(report.halts[1].values, (Both<std::string>{"3.5", "2.5"}));
}

// Run B gets other addresses, extra launches, renamed kernels, interleaving and one wrong element.
TEST_F(Culprit, OnePlantedElementIsFoundAmongRandomHarmlessChanges) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    std::mt19937_64 plan(seed);
    const std::size_t count = 1 + (plan() % (seed % 10 == 0 ? 20'000 : 300));
    const std::size_t bad_lane = plan() % 2;
    const std::size_t bad_step = plan() % 8;
    const std::size_t bad_index = plan() % count;
    const std::uint64_t renamed = plan() % 16;
    const bool plant = seed % 4 != 0;
    Both<std::uint64_t> bad_stop{};
    const Report report = Diff([&](Program& p) {
      std::mt19937_64 chance((2 * seed) + (p.second ? 1 : 0));
      std::array<BufferId, 6> buffers{};
      for (BufferId& buffer : buffers) buffer = p.Fresh((4 * count) + 40);
      std::ranges::shuffle(buffers, chance);
      for (std::array<std::size_t, 2> steps{}; steps[0] + steps[1] < 16;) {
        std::size_t lane = chance() % 2;
        if (steps[lane] == 8) lane = 1 - lane;
        const std::size_t step = steps[lane]++;
        p.UseStream(static_cast<std::uint32_t>(2 + lane));
        if (chance() % 3 == 0) p.Fill(buffers[4 + lane], 1, p.second ? "extra_b" : "extra_a");
        const BufferId out = buffers[(2 * lane) + (step % 2)];
        const BufferId in = buffers[(2 * lane) + 1 - (step % 2)];
        p.Write<float>(out, count, [&](auto i) {
          return step == 0 ? Program::Ramp(i + lane) : p.Memory<float>(in)[i] * 1.25;
        });
        if (lane == bad_lane && step == bad_step) {
          bad_stop[p.second ? kB : kA] = p.writer().counts().stops;
          if (p.second && plant) p.Memory<float>(out)[bad_index] *= 1.001F;
        }
        const std::uint64_t kernel = (step * (seed + 1)) % 4;
        const char* version = p.second && (renamed >> kernel & 1) != 0 ? "_v2" : "";
        p.Call(fmt::format("k{}{}(float*, float const*)", kernel, version),
               {p.Address(out), p.Address(in)}, 10 + kernel);
      }
    });
    SCOPED_TRACE(seed);
    if (!plant) {
      EXPECT_TRUE(IsSame(report));
      continue;
    }
    ASSERT_EQ(report.divergences.size(), 1);
    const Divergence& first = report.divergences[0];
    EXPECT_EQ(first.steps[kA]->stop, StopId{bad_stop[kA]});
    EXPECT_EQ(first.steps[kB]->stop, StopId{bad_stop[kB]});
    ASSERT_EQ(first.buffers.size(), 1);
    EXPECT_EQ(first.buffers[0].difference.count, 1);
    EXPECT_EQ(first.buffers[0].difference.first.index, bad_index);
  }
}

}  // namespace
}  // namespace warptape::testing

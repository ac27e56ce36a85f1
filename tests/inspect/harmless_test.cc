// Differences that are not differences, and what must not pass as one of them.
#include "tests/inspect/program.h"

namespace warptape::testing {
namespace {

using Harmless = Recordings;
using Unsettled = Recordings;

constexpr std::size_t kSlab = std::size_t{2} << 20;

TEST_F(Harmless, AddressesAllocationOrderAndBytesThatNothingWrote) {
  EXPECT_TRUE(IsSame(Diff([](Program& p) {
    BufferId in = p.Fresh(100'000);
    BufferId out = p.Fresh(100'000);
    if (p.second) std::swap(in, out);
    p.CopyFromHost(in, 3, Noise(70'001, 5));
    p.Write<std::uint8_t>(out, 33, [](auto i) { return i; }, 65'530);
    p.Call("pack", {p.Address(out), p.Address(in)});
    p.CopyOnDevice(in, out);
    p.CopyToHost(in, 0, 100'000);
  })));
}

TEST_F(Harmless, FlagsWrittenOverLeftoverFloatsWithOrWithoutATolerance) {
  for (const double rtol : {0.0, 1e-3}) {
    rules.everywhere.rtol = rtol;
    EXPECT_TRUE(IsSame(Diff([](Program& p) {
      const BufferId out = p.Allocate(p.Reserve(4000), Normal<float>(1000, p.second ? 1 : 2));
      for (std::size_t i = 0; i < 4000; i += 5) p.Memory<std::uint8_t>(out)[i] = 0x3f;
      p.Call("flag", {p.Address(out)});
    })));
  }
}

TEST_F(Harmless, PointersInMemoryEvenPastTheEnd) {
  const auto play = [](std::uint64_t slip) {
    return [slip](Program& p) {
      const BufferId rows = p.Fresh(4096);
      const BufferId table = p.Fresh(24);
      p.Write<std::uint64_t>(table, 3, [&](auto i) { return p.Address(rows) + (2048 * i); });
      if (p.second) p.Memory<std::uint64_t>(table)[1] += slip;
      p.Call("link(float**)", {p.Address(table)});
    };
  };
  EXPECT_TRUE(IsSame(Diff(play(0))));
  EXPECT_EQ(First(play(4)).buffers.at(0).difference.first.index, 1);
}

TEST_F(Harmless, PaddingAndHostPointersInStructs) {
  EXPECT_TRUE(IsSame(Diff([](Program& p) {
    const BufferId out = p.Fresh(400);
    const BufferId settings = p.Fresh(16);
    const std::uint64_t host = p.second ? 0x55d0'1234'52a0 : 0x5612'0abc'd2a0;
    p.CopyFromHost(settings, 0, BytesOf(std::array{host, std::uint64_t{7}}));
    p.Write<float>(out, 100, Program::Ramp);
    p.Launch(p.Kernel("run(Params)", {24}), {p.second ? 0xdeadU : 0xbeefU, p.Address(out), host});
  })));
}

TEST_F(Harmless, NamesThatChangeWithTheBuild) {
  const Report report = Diff([](Program& p) {
    const BufferId out = p.Fresh(400);
    p.Fill(out, 1, p.second ? "void cub::CUB_300001_SM_900::scan<int>" : "void cub::scan<int>");
    p.Fill(out, 2, p.second ? "_GLOBAL__N__1f_heat_cu::step" : "_GLOBAL__N__9a_heat_cu::step");
    p.Fill(out, 3, p.second ? "new_name" : "old_name");
  });
  EXPECT_TRUE(IsSame(report));
  EXPECT_EQ(report.paired, 3);
  ASSERT_EQ(report.renamed.size(), 1);
  EXPECT_EQ(report.renamed[0][kB], "new_name(float*, long)");
}

TEST_F(Harmless, AutotuningOnScratchMemoryOrOnTheOutput) {
  for (const bool on_scratch : {true, false}) {
    const Report report = Diff([&](Program& p) {
      const BufferId in = p.Fresh(400);
      const BufferId out = p.Fresh(400);
      const BufferId scratch = p.Fresh(400);
      p.Fill(in, 1);
      for (p.grid = p.second ? 29 : 32; p.grid < 32; ++p.grid) {
        p.Scale(on_scratch ? scratch : out, in, p.grid);
      }
      if (p.second && on_scratch) p.Scale(scratch, in, 5);
      p.Scale(out, in, 2);
      p.CopyToHost(out, 0, 400);
    });
    EXPECT_TRUE(IsSame(report));
    EXPECT_EQ(report.unpaired.at(0).count, on_scratch ? 4 : 3);
  }
}

TEST_F(Harmless, FusedKernelsUnlessTheResultDiffers) {
  const auto play = [](double factor) {
    return [factor](Program& p) {
      const BufferId in = p.Fresh(400);
      const BufferId between = p.Fresh(400);
      const BufferId out = p.Fresh(400);
      p.Fill(in, 1);
      if (p.second) {
        p.Scale(out, in, factor, "fused", 2);
      } else {
        p.Scale(between, in, 2, "twice", 3);
        p.Scale(out, between, 4, "four_times", 4);
      }
      p.CopyToHost(out, 0, 400);
    };
  };
  EXPECT_TRUE(IsSame(Diff(play(8))));
  const Divergence first = First(play(9));
  EXPECT_EQ(first.cause, Cause::kSequence);
  EXPECT_EQ(first.steps[kA]->kernel, "four_times");
  EXPECT_EQ(first.steps[kB]->kernel, "fused");
}

TEST_F(Harmless, StreamsThatInterleaveAndAreNumberedDifferently) {
  EXPECT_TRUE(IsSame(Diff([](Program& p) {
    const std::array buffers{p.Fresh(400), p.Fresh(400)};
    std::array<int, 2> steps{};
    for (const int lane : p.second ? std::array{1, 1, 0, 1, 0, 0} : std::array{0, 1, 0, 1, 0, 1}) {
      p.UseStream(2 + (p.second ? 1 - lane : lane));
      if (steps[lane]++ == 0) {
        p.CopyFromHost(buffers[lane], 0, Normal<float>(100, lane));
      } else {
        p.Scale(buffers[lane], buffers[lane], 3);
      }
    }
  })));
}

TEST_F(Harmless, UploadsThatChangePlaces) {
  EXPECT_TRUE(IsSame(Diff([](Program& p) {
    const std::array buffers{p.Fresh(400), p.Fresh(400)};
    for (const int i : p.second ? std::array{1, 0} : std::array{0, 1}) {
      p.CopyFromHost(buffers[i], 0, Normal<float>(100, i));
    }
    p.Write<float>(buffers[0], 50, Program::Ramp);
    p.Call("mix", {p.Address(buffers[0]), p.Address(buffers[1])});
  })));
}

TEST_F(Harmless, AnAllocationHoistedOutOfALoop) {
  EXPECT_TRUE(IsSame(Diff([](Program& p) {
    BufferId buffer = p.Fresh(400);
    for (int i = 0; i < 3; ++i) {
      p.Fill(buffer, i);
      if (!p.second) p.Free(std::exchange(buffer, p.Fresh(400)));
    }
  })));
}

TEST_F(Harmless, TensorsThatAnAllocatorPutElsewhereInItsSlab) {
  const auto play = [](float slip) {
    return [slip](Program& p) {
      const BufferId slab = p.Fresh(kSlab);
      if (p.second) {
        p.Write<float>(slab, 100, Program::Ramp, 128);
        p.Call("probe", {p.Address(slab) + 512});
      }
      for (std::size_t tensor = 1; tensor <= 3; ++tensor) {
        const std::size_t first = (tensor * 40'960) + (p.second ? 128 * tensor : 0);
        p.Write<float>(slab, 30'000, [&](auto i) { return Program::Ramp(i * tensor); }, first);
        if (p.second && tensor == 2) p.Memory<float>(slab)[first + 20'000] += slip;
        p.Call("layer", {p.Address(slab) + (4 * first)}, p.second ? 2 : 1);
      }
    };
  };
  EXPECT_TRUE(IsSame(Diff(play(0))));
  const Divergence first = First(play(1));
  const Difference& found = first.buffers.at(0).difference;
  EXPECT_EQ(std::tuple(first.cause, first.step().launch, found.type.name, found.inferred),
            std::tuple(Cause::kCode, 2, "f32", true));
  EXPECT_EQ(std::tuple(found.count, found.first.index), std::tuple(1, 20'000));
}

TEST_F(Harmless, ReadingATensorThatWasChangedThroughAViewIsOnlyInherited) {
  const Report report = Diff([](Program& p) {
    const BufferId slab = p.Zeros(kSlab);
    const std::span<float> memory = p.Memory<float>(slab);
    memory[130] = p.second ? 3 : 2;
    p.Call("poke(float*)", {p.Address(slab) + 520}, p.second ? 2 : 1);
    memory[258] = memory[130];
    p.Call("layer(float*, float const*)", {p.Address(slab) + 1024, p.Address(slab) + 512});
  });
  EXPECT_EQ(report.divergences.size(), 1);
  EXPECT_EQ(report.spread.inherited, 1);
}

TEST_F(Unsettled, ByATapeWithoutOperationsOrMemory) {
  EXPECT_EQ(Diff([](Program&) {}).verdict(), Verdict::kInconclusive);
  level = schema::Level::TRACE;
  EXPECT_EQ(Diff([](Program& p) { p.Fill(p.Fresh(400), 1); }).verdict(), Verdict::kInconclusive);
}

TEST_F(Unsettled, OnlyByGapsInTheState) {
  using Subject = schema::Gap::Subject;
  for (const Subject subject :
       {Subject::STATE, Subject::TIMING, Subject::CODE, Subject::BREAKPOINT}) {
    const Report report = Diff([&](Program& p) {
      p.Fill(p.Fresh(400), 1);
      if (p.second) p.writer().AddGap(subject, "lost");
    });
    EXPECT_EQ(report.verdict(),
              subject == Subject::STATE ? Verdict::kInconclusive : Verdict::kSame);
  }
}

TEST_F(Unsettled, ByATapeThatStopsEarly) {
  const auto play = [](Program& p) {
    const BufferId buffer = p.Fresh(400);
    for (int i = 0; i < (p.second ? 2 : 4); ++i) p.Fill(buffer, i);
  };
  Program cut(folder / "cut.wtape", 1, level);
  play(cut);
  cut.writer().Flush();
  const Report report = DiffRuns(Tape(Record(0, play)), Tape(folder / "cut.wtape"), rules);
  EXPECT_EQ(report.verdict(), Verdict::kInconclusive);
}

TEST_F(Unsettled, ByAnOperationWithoutAStop) {
  const Report report = Diff([](Program& p) {
    Draft<schema::Event> unswept;
    unswept->initOperation().setOpaque("cuGraphLaunch");
    p.writer().Add(unswept->asReader());
    p.Fill(p.Fresh(400), 1);
  });
  EXPECT_EQ(report.verdict(), Verdict::kInconclusive);
}

TEST_F(Unsettled, ByADifferenceWhileOtherWorkRan) {
  const Report report = Diff([](Program& p) {
    p.edit_stop = [](schema::Stop::Builder stop) { stop.initOverlapped(1); };
    p.Fill(p.Fresh(400), p.second ? 2 : 1);
  });
  EXPECT_EQ(report.verdict(), Verdict::kInconclusive);
}

TEST_F(Unsettled, ByAnOutputThatOnlyOneRunHas) {
  const Report report = Diff([](Program& p) {
    const BufferId out = p.Fresh(400);
    if (!p.second) p.Write<float>(out, 100, Program::Ramp);
    p.Call("maybe(float*)", {p.second ? 0 : p.Address(out)});
  });
  EXPECT_EQ(report.verdict(), Verdict::kInconclusive);
}

TEST_F(Unsettled, ByFingerprintsThatDifferButNotByEqualOnes) {
  level = schema::Level::FINGERPRINT;
  EXPECT_TRUE(IsSame(Diff([](Program& p) { p.Fill(p.Fresh(400), 1); })));
  const Report report = Diff([](Program& p) {
    const BufferId partly = p.Fresh(400);
    const BufferId out = p.Fresh(400);
    p.Write<float>(partly, 10, Program::Ramp);
    p.Call("start(float*)", {p.Address(partly)});
    p.Fill(out, 1);
    p.Fill(out, p.second ? 3 : 2);
  });
  EXPECT_EQ(report.verdict(), Verdict::kInconclusive);
  ASSERT_EQ(report.candidates.size(), 2);
  EXPECT_EQ(report.candidates[0].steps[kA].kernel, "start");
  EXPECT_EQ(report.candidates[1].record_options[kA],
            (std::vector<std::string>{"--level", "full", "--kernel-name", "fill", "--launch-skip",
                                      "1", "--launch-count", "1"}));
}

}  // namespace
}  // namespace warptape::testing

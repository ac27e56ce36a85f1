// The names that users give and get: of kernels, ranges and tapes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/file.h"
#include "formats/temporary_folder.h"
#include "recorder/agent/range_filter.h"
#include "recorder/collector/kernel_filter.h"
#include "recorder/collector/symbols.h"
#include "recorder/collector/tape_names.h"

namespace warptape::collector {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(KernelFilter, MatchesTheFunctionsOwnName) {
  const std::string name =
      "void ns::(anonymous namespace)::scale<float, (int)4>(float*, void (*)(int))";
  EXPECT_TRUE(KernelFilter("scale").Matches(name));
  EXPECT_TRUE(KernelFilter("regex:^sc").Matches(name));
  EXPECT_TRUE(KernelFilter("triton_0").Matches("triton_0"));
  EXPECT_FALSE(KernelFilter("scal").Matches(name));
  EXPECT_FALSE(KernelFilter("regex:float").Matches(name));
  EXPECT_THAT([] { KernelFilter{"regex:("}; }, ThrowsMessage<Error>(HasSubstr("not a pattern")));
}

TEST(Symbols, OnlyCppNamesAreDemangled) {
  EXPECT_EQ(Demangle("_Z5relaxPfPKfi"), "relax(float*, float const*, int)");
  EXPECT_EQ(Demangle("f"), "f");
}

TEST(Symbols, AnAddressInThisProgramGetsItsFunctionsName) {
  const File self = File::Open("/proc/self/exe");
  const Bytes bytes = self.ReadAll();
  const std::vector<Elf::Symbol> symbols = Elf(bytes).Symbols();
  const auto main = std::ranges::find_if(symbols, [](const Elf::Symbol& symbol) {
    return Demangle(symbol.name).starts_with("warptape::collector::HostName") && symbol.size > 4;
  });
  ASSERT_NE(main, symbols.end());
  EXPECT_THAT(HostSymbols().FunctionAt(self.name(), main->value + 4), HasSubstr("HostName"));
  EXPECT_EQ(HostSymbols().FunctionAt("/no/such/file", 4), "");
}

TEST(Selection, RangeFiltersFollowNestingKindAndDomain) {
  const std::array<agent::NvtxRange, 4> open{{{.name = "run"},
                                              {.name = "outer", .pushed = true},
                                              {.domain = "lib", .name = "call", .pushed = true},
                                              {.name = "inner", .pushed = true}}};
  std::vector<const agent::NvtxRange*> ranges;
  for (const agent::NvtxRange& range : open) ranges.push_back(&range);
  for (const char* filter : {"run", "outer/", "inner/", "outer/inner/", "lib@call/"}) {
    EXPECT_TRUE(agent::MatchesRanges(filter, ranges)) << filter;
  }
  for (const char* filter : {"run/", "outer", "inner/outer/", "call/", "run,other"}) {
    EXPECT_FALSE(agent::MatchesRanges(filter, ranges)) << filter;
  }
}

TEST(TapeNames, EachProcessGetsANameOfItsOwn) {
  const TemporaryFolder folder;
  const auto names = [&](const char* output, bool in_job) {
    TapeNames tapes(folder / output, /*is_pattern=*/true);
    std::vector<std::string> created;
    for (int i = 0; i < 2; ++i) {
      created.push_back(
          tapes.Take(70 + i, in_job ? std::optional(i) : std::nullopt, in_job).filename());
    }
    return created;
  };
  using ::testing::ElementsAre;
  EXPECT_THAT(names("a.wtape", false), ElementsAre("a.wtape", "a.71.wtape"));
  EXPECT_THAT(names("b.wtape", true), ElementsAre("b.rank0.wtape", "b.rank1.wtape"));
  EXPECT_THAT(names("%r-%p-100%%", true), ElementsAre("0-70-100%", "1-71-100%"));
  EXPECT_THAT(names("%h.%r", true), ElementsAre(HostName() + ".0", HostName() + ".1"));
}

TEST(TapeNames, ANameThatIsNoPatternKeepsItsPercentSigns) {
  EXPECT_EQ(TapeNames("100%r%%.wtape", /*is_pattern=*/false).Take(70, 1, false), "100%r%%.wtape");
}

TEST(TapeNames, AJobOfOneHasNoRanks) {
  EXPECT_EQ(RankIn({{"SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1"}}), std::nullopt);
  EXPECT_EQ(RankIn({{"SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=2", "RANK=3", "WORLD_SIZE=8"}}), 3);
}

}  // namespace
}  // namespace warptape::collector

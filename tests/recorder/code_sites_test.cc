// Against nvcc's own line tables, in both builds of samples/halting.
#include "recorder/collector/code_sites.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "formats/demangle.h"
#include "formats/program_code.h"
#include "recorder/collector/variable_places.h"

namespace warptape::collector {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Kind = Breakpoint::Kind;

std::uint64_t LineOf(const std::string& mark) {
  std::ifstream source(WARPTAPE_SOURCE_DIR "/samples/halting/halts.cu");
  std::uint64_t number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("// @" + mark);) ++number;
  return number;
}

Breakpoint At(std::uint64_t line, const std::string& file = "halts.cu") {
  return {.kind = Kind::kLine, .name = file, .number = line};
}

Bytes LargestImageOf(const std::string& program) {
  const ProgramCode code(SAMPLE_DIR "/" + program);
  Bytes largest;
  for (const ByteView module : code.modules) {
    Bytes image = ImagesFor(module, 90).at(0).Unpack();
    if (image.size() > largest.size()) largest = std::move(image);
  }
  return largest;
}

// A run of one sample, in which every kernel but `never_launched` is launched.
class Sample {
 public:
  Sample(const std::string& program, const Breakpoint& breakpoint)
      : breakpoints_{breakpoint}, image_(LargestImageOf(program)) {
    for (const CodeMap::Function& function : map_.emplace(image_).functions()) {
      const std::string symbol(function.name);
      if (FrameName(symbol) == "never_launched" || !map_->elf().Find(".nv.constant0." + symbol))
        continue;
      Draft<schema::Kernel> kernel;
      kernel->setId(function.symbol);
      kernel->setMangledName(symbol.c_str());
      kernel->setName(Demangle(symbol).c_str());
      if (sites.AddKernel(kernel->asReader(), &*map_, "")) kernels.insert(FrameName(symbol));
    }
  }

 private:
  std::vector<Breakpoint> breakpoints_;
  Bytes image_;
  std::optional<CodeMap> map_;

 public:
  CodeSites sites{breakpoints_};
  std::set<std::string> kernels;
};

std::string Why(const std::string& program, const Breakpoint& breakpoint) {
  const Sample sample(program, breakpoint);
  EXPECT_THAT(sample.kernels, IsEmpty());
  return sample.sites.WhyNowhere(0).why;
}

class BothBuilds : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(CodeSites, BothBuilds, ::testing::Values("halts", "halts-debug"));

TEST_P(BothBuilds, ALocationIsInTheKernelsThatHaveItsCode) {
  const auto kernels = [](const Breakpoint& breakpoint) {
    return Sample(GetParam(), breakpoint).kernels;
  };
  EXPECT_THAT(kernels(At(LineOf("gather"))), ElementsAre("gather"));
  EXPECT_THAT(kernels(At(LineOf("weigh"), "./halting/halts.cu")), ElementsAre("settle"));
  EXPECT_THAT(kernels(At(LineOf("spin"))), ElementsAre("deadlock"));
  EXPECT_THAT(kernels({.name = "Weigh"}), ElementsAre("settle"));
  EXPECT_THAT(kernels({.name = "AwaitFlag"}), ElementsAre("deadlock"));
  EXPECT_THAT(kernels({.name = "_Z7scatterPil"}), ElementsAre("scatter"));
  EXPECT_THAT(kernels({.kind = Kind::kOffset, .name = "unpack", .number = 32}),
              ElementsAre("unpack"));
  EXPECT_THAT(kernels({.kind = Kind::kEntry, .name = "regex:_up$"}),
              ElementsAre("count_up", "give_up"));
  EXPECT_THAT(kernels({.name = "Place", .kernel_name = "gather"}), ElementsAre("gather"));
}

TEST_P(BothBuilds, ABreakpointInNoKernelSaysWhy) {
  EXPECT_THAT(Why(GetParam(), At(LineOf("unlaunched"))),
              HasSubstr("never_launched, which was never launched"));
  EXPECT_THAT(Why(GetParam(), At(LineOf("gather"), "alts.cu")),
              HasSubstr("has code from alts.cu. Check"));
  EXPECT_THAT(Why(GetParam(), {.name = "Wiegh"}), HasSubstr("a function named Wiegh"));
  EXPECT_THAT(Why(GetParam(), At(1)), HasSubstr("The nearest that has is halts.cu:"));
  EXPECT_THAT(Why(GetParam(), {.kind = Kind::kOffset, .name = "unpack", .number = 1 << 20}),
              HasSubstr("the code of unpack ends at 0x"));
  EXPECT_THAT(Why(GetParam(), {.name = "Weigh", .kernel_name = "gather"}),
              HasSubstr("is not part of gather"));
  EXPECT_THAT(Why(GetParam(), {.name = "Weigh", .kernel_name = "x"}),
              HasSubstr("no kernel named x"));
}

TEST(CodeSites, ALineThatWasOptimisedAwayGivesTheNearest) {
  const std::uint64_t line = LineOf("unused");
  EXPECT_THAT(Sample("halts-debug", At(line)).kernels, ElementsAre("settle"));
  EXPECT_THAT(
      Why("halts", At(line)),
      HasSubstr(fmt::format("optimised away. The nearest that has is halts.cu:{}", line + 1)));
}

TEST(CodeSites, CodeWithoutLinesSaysHowToGetThem) {
  EXPECT_THAT(Why("nested", At(7, "nested.cu")),
              HasSubstr("no line information. Build with -lineinfo"));
  EXPECT_THAT(Sample("nested", {.name = "grandchild"}).kernels, ::testing::Contains("parent"));
}

// For each variable that is in doubt anywhere, the lines at whose start it is.
std::map<std::string, std::set<std::uint32_t>> DoubtsIn(const std::string& program) {
  const Bytes image = LargestImageOf(program);
  const CodeMap map(image);
  VariablePlaces places(map);
  std::map<std::string, std::set<std::uint32_t>> doubts;
  std::set<std::uint32_t> seen;
  for (const LineTable::Span& span : map.lines().Between(0, UINT64_MAX)) {
    const std::uint32_t line = map.lines().rows()[span.row].line;
    if (!seen.insert(line).second) continue;
    for (const std::string& name : places.InDoubtAt(span.begin)) doubts[name].insert(line);
  }
  return doubts;
}

TEST(VariablePlaces, OneArmOfAChoiceIsInDoubtOnceThePathsHaveMet) {
  EXPECT_THAT(DoubtsIn("heat-good"),
              ElementsAre(::testing::Pair("cell", ElementsAre(36, 37, 38, 39, 41, 42, 43))));
}

TEST(VariablePlaces, ALoopsVariablesAreNotInDoubt) {
  EXPECT_THAT(DoubtsIn("halts-debug"), IsEmpty());
}

}  // namespace
}  // namespace warptape::collector

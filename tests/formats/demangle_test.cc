#include "formats/demangle.h"

#include <gtest/gtest.h>

namespace warptape {
namespace {

TEST(Demangle, AKernelWithKilobytesOfTemplateArgumentsKeepsItsName) {
  std::string start = "_ZN7cutlass6KernelI";
  for (int i = 1000; i < 1200; ++i) start += "10Policy" + std::to_string(i);
  const std::string name = Demangle(start + "fEEvPf");
  EXPECT_EQ(FunctionName(name), "Kernel");
  EXPECT_NE(name.find("cutlass::Kernel<"), std::string::npos);
  EXPECT_NE(name, Demangle(start + "dEEvPf"));
}

TEST(Demangle, ASymbolThatDoublesAtEveryArgumentKeepsItsNameAndItsSize) {
  // grow<P, P<P, P>, P<P<P, P>, P<P, P>>, ...>
  const auto nested = [](std::string_view steps) {
    std::string symbol = "_Z4growI1P";
    for (const char step : steps) symbol += std::string("S0_IS") + step + "_S" + step + "_E";
    return symbol + "Evv";
  };
  EXPECT_EQ(Demangle(nested("01")), "void grow<P, P<P, P>, P<P<P, P>, P<P, P> > >()");
  const std::string symbol = nested("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  EXPECT_EQ(FunctionName(Demangle(symbol)), "grow");
  EXPECT_LE(Demangle(symbol).size(), symbol.size());
}

TEST(Demangle, WhatIsNoSymbolStaysAsItIs) {
  for (const char* text : {"f", "_Z", "_ZN", "_Z99fI", "_ZI"}) EXPECT_EQ(Demangle(text), text);
}

}  // namespace
}  // namespace warptape

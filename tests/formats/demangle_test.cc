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

TEST(Demangle, WhatIsNoSymbolStaysAsItIs) {
  for (const char* text : {"f", "_Z", "_ZN", "_Z99fI", "_ZI"}) EXPECT_EQ(Demangle(text), text);
}

}  // namespace
}  // namespace warptape

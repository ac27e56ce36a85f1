// The small parsers: a target's messages, compute-sanitizer's log, and the names of types, kernels
// and threads.
#include "inspect/halt.h"
#include "inspect/signature.h"
#include "recorder/target/channel.h"
#include "replay/sanitizer.h"
#include "tests/fuzz/input.h"

namespace warptape {
namespace {

using testing::Attempt;

void ReadAnyMessage(ByteView bytes) {
  const std::string text(AsText(bytes));
  std::ignore = replay::ParseSanitizerLog(text);
  Attempt([&] { std::ignore = ParseThreadPlace(text); });
  Attempt([&] {
    const ElementType type = ElementType::Parse(text);
    std::ignore = type.Format(Bytes(type.size));
  });
  Draft<schema::Kernel> kernel;
  kernel->setName(text.c_str());
  for (schema::Range::Builder parameter : kernel->initParameters(2)) parameter.setSize(8);
  std::ignore = Signature(kernel->asReader());

  const target::Stream in = target::Stream::OpenToRead(testing::AsFile(bytes));
  target::Channel channel(in, in, "the target");
  for (;;) std::ignore = channel.Receive();
}

}  // namespace
}  // namespace warptape

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return warptape::testing::Fuzz(data, size, warptape::ReadAnyMessage);
}

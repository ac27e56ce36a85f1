// An input's first byte chooses a sample tape. The rest is either an editor's own bytes or, since
// few mutations keep a Content-Length true, lines of "COMMAND ARGUMENTS" that are framed here.
#include <array>
#include <memory>

#include "cli/dap.h"
#include "formats/ptx.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/no_disassembler.h"

namespace warptape {
namespace {

std::string Request(std::string_view command, std::string_view arguments) {
  const std::string body = fmt::format(
      R"({{"seq":1,"type":"request","command":"{}","arguments":{}}})", command, arguments);
  return fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body);
}

void ServeAnyEditor(ByteView bytes) {
  constexpr std::array kTapes{"halts/last-store", "halts/illegal", "halts/hang", "halts/crash",
                              "pairs/other_member.b"};
  // With one tape open, a session opens no other file.
  std::string input = Request(
      "launch", fmt::format(R"({{"tape":"{}/samples/tapes/{}.wtape"}})", WARPTAPE_SOURCE_DIR,
                            kTapes[Load<std::uint8_t>(bytes) % kTapes.size()]));
  const std::string_view text = AsText(bytes.subspan(1));
  if (text.starts_with('C')) {
    input += text;
  } else {
    for (const std::string_view line : LinesOf(text)) {
      const std::size_t space = line.find(' ');
      input += Request(line.substr(0, space), space < line.size() ? line.substr(space) : "{}");
    }
  }
  const auto close = [](std::FILE* file) { std::ignore = std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> in(fmemopen(input.data(), input.size(), "r"));
  cli::ServeDap(in.get(), stdout);
}

}  // namespace
}  // namespace warptape

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return warptape::testing::Fuzz(data, size, warptape::ServeAnyEditor);
}

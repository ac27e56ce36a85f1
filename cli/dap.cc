// The Debug Adapter Protocol's framing, on standard input and output.
#include "cli/dap.h"

#include "cli/dap_session.h"
#include "cli/options.h"
#include "formats/input_limits.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

// Nothing, at the end of the input.
std::optional<std::string> ReadMessage(std::FILE* in) {
  std::string header;
  while (!header.ends_with("\r\n\r\n") && header.size() < limit::kMessageHeader.most) {
    const int c = std::getc(in);
    if (c == EOF && header.empty()) return {};
    if (c == EOF) break;
    header += static_cast<char>(c);
  }
  std::optional<std::uint64_t> size;
  for (const std::string_view line : Split(header, '\r')) {
    const std::vector<std::string_view> parts =
        Split(line.substr(line.starts_with('\n') ? 1 : 0), ':');
    if (parts.size() == 2 && parts[0] == "Content-Length") size = ParseNumber(parts[1]);
  }
  if (!size || !header.ends_with("\r\n\r\n")) {
    throw Error(
        ErrorKind::kUsage,
        "the input is not the Debug Adapter Protocol. This command is for an editor to start.");
  }
  limit::kMessage.Check(*size);
  std::string body(*size, '\0');
  if (std::fread(body.data(), 1, body.size(), in) != body.size()) {
    throw Error(ErrorKind::kUsage, "the input ends in the middle of a message");
  }
  return body;
}

}  // namespace

void ServeDap(std::FILE* in, std::FILE* out) {
  std::int64_t sent = 0;
  const auto send = [&](Json message) {
    message.Set("seq", ++sent);
    const std::string text = message.Compact();
    fmt::print(out, "Content-Length: {}\r\n\r\n{}", text.size(), text);
    if (std::fflush(out) != 0) throw SystemError("cannot write the output");
  };
  DapSession session;
  while (const std::optional<std::string> text = ReadMessage(in)) {
    const Json request = Json::Parse(*text);
    if (request["type"].text() != "request") continue;
    const std::string command = request["command"].text().value_or("");
    Json response = Json::Object({{"type", "response"},
                                  {"request_seq", request["seq"]},
                                  {"command", command},
                                  {"success", true}});
    try {
      response.Set("body", session.Handle(command, request["arguments"]));
    } catch (const std::exception& error) {
      response.Set("success", false);
      response.Set("message", error.what());
    }
    send(response);
    for (const Json& event : session.TakeEvents()) send(event);
    if (command == "disconnect") break;
  }
}

Run Dap(Options /*options*/) {
  return [] {
    ServeDap(stdin, stdout);
    return 0;
  };
}

}  // namespace warptape::cli

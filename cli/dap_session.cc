#include "cli/dap_session.h"

#include <fmt/ranges.h>

#include "cli/damage.h"
#include "cli/disassembler.h"
#include "cli/print.h"
#include "inspect/text.h"

namespace warptape::cli {

using viewer::Direction;

Json DapSession::Handle(const std::string& command, const Json& arguments) {
  if (command == "initialize") return Initialize(arguments);
  if (command == "launch" || command == "attach") return Launch(arguments);
  if (command == "disconnect" || command == "setExceptionBreakpoints") return Json::Object();
  if (!stop_) throw Error(ErrorKind::kUsage, "no tape is open");
  if (command == "setBreakpoints") return SetBreakpoints(arguments);
  if (command == "breakpointLocations") return BreakpointLocations(arguments);
  if (command == "setFunctionBreakpoints") return SetFunctionBreakpoints(arguments);
  if (command == "configurationDone" || command == "pause") {
    Announce(command == "pause" ? "pause" : "entry");
    return Json::Object();
  }
  for (const char* move :
       {"continue", "reverseContinue", "next", "stepIn", "stepOut", "stepBack"}) {
    if (command == move) return Move(command);
  }
  if (command == "evaluate" && arguments["context"].text() == "repl") {
    if (auto body = ConsoleCommand(arguments["expression"].text().value_or(""))) return *body;
  }
  return stop_->Handle(command, arguments);
}

Json DapSession::Initialize(const Json& arguments) {
  editor_.line_shift = arguments["linesStartAt1"].boolean().value_or(true) ? 0 : -1;
  editor_.first_column = arguments["columnsStartAt1"].boolean().value_or(true) ? 1 : 0;
  Json capabilities = Json::Object();
  for (const char* name :
       {"supportsConfigurationDoneRequest", "supportsStepBack", "supportsFunctionBreakpoints",
        "supportsBreakpointLocationsRequest", "supportsEvaluateForHovers",
        "supportsExceptionInfoRequest", "supportsReadMemoryRequest", "supportsDisassembleRequest",
        "supportsLoadedSourcesRequest", "supportsDelayedStackTraceLoading"}) {
    capabilities.Set(name, true);
  }
  return capabilities;
}

Json DapSession::Launch(const Json& arguments) {
  if (stop_) throw Error(ErrorKind::kUsage, "{} is already open", tape_->name());
  const std::optional<std::string> path = arguments["tape"].text();
  if (!path)
    throw Error(ErrorKind::kUsage, R"(the launch configuration needs "tape": "FILE.wtape")");
  breakpoints_.reset();
  session_.reset();
  tape_.emplace(PathOf(*path), Salvage{.tell = NoteDamage, .end_at_damage = true});
  session_.emplace(*tape_, nullptr, Rules(), LocalDisassembler());
  breakpoints_.emplace(outline());

  std::optional<viewer::Moment> first = outline().Last(Direction::kBack);
  if (!first) throw Error(ErrorKind::kUsage, "{} holds no operation", tape_->name());
  if (!outline().halts.empty()) first = outline().halts.front().moment;
  if (const std::optional<StopView> fatal = FatalStop(*tape_))
    first = {fatal->operation_id, fatal->id};
  if (const std::optional<std::int64_t> number = arguments["stop"].integer()) {
    first = session_->MomentOf(kA, StopNumbered(*tape_, *number));
  }
  stop_ = std::make_unique<DapStop>(*session_, *first, editor_);
  moment_ = *first;
  Say(fmt::format(
      "{}: {}. In this console, 'stop N' goes to a stop and 'thread BLOCK:THREAD' to a thread.",
      tape_->name(), Counted(tape_->counts().stops, "stop")));
  for (const Gap& gap : tape_->definitions().gaps) Say("gap: " + gap.reason);
  Send("initialized", Json::Object());
  return Json::Object();
}

std::string DapSession::PathIn(const Json& source) const {
  const auto& sources = tape_->definitions().sources;
  const auto own =
      sources.find(static_cast<std::uint32_t>(source["sourceReference"].integer().value_or(0)));
  if (own != sources.end()) return std::string(AsText(own->second.getPath()));
  return source["path"].text().value_or(source["name"].text().value_or(""));
}

Json DapSession::SetBreakpoints(const Json& arguments) {
  const std::string path = PathIn(arguments["source"]);
  const std::set<std::uint32_t> recorded = breakpoints_->RecordedLines(path);
  std::set<std::uint32_t> lines;
  const Json answers = Json::ArrayOf(arguments["breakpoints"].items(), [&](const Json& wanted) {
    const auto line =
        static_cast<std::uint32_t>(wanted["line"].integer().value_or(0)) - editor_.line_shift;
    lines.insert(line);
    Json answer = Json::Object({{"verified", recorded.contains(line)}, {"line", wanted["line"]}});
    if (recorded.contains(line)) return answer;
    answer.Set("message",
               fmt::format("The tape has no stop at this line{}{}. Record with --break {}:{}.",
                           recorded.empty() ? "" : ", only at ", fmt::join(recorded, ", "),
                           path.substr(path.find_last_of("/\\") + 1), line));
    return answer;
  });
  breakpoints_->SetLines(path, lines);
  return Json::Object({{"breakpoints", answers}});
}

Json DapSession::BreakpointLocations(const Json& arguments) {
  const std::int64_t first = arguments["line"].integer().value_or(0);
  const std::int64_t last = arguments["endLine"].integer().value_or(first);
  Json places = Json::Array();
  for (const std::uint32_t recorded : breakpoints_->RecordedLines(PathIn(arguments["source"]))) {
    const std::int64_t line = std::int64_t{recorded} + editor_.line_shift;
    if (line >= first && line <= last) places.Push(Json::Object({{"line", line}}));
  }
  return Json::Object({{"breakpoints", places}});
}

Json DapSession::SetFunctionBreakpoints(const Json& arguments) {
  std::vector<std::string> names;
  const Json answers = Json::ArrayOf(arguments["breakpoints"].items(), [&](const Json& wanted) {
    const bool known =
        breakpoints_->HasFunction(names.emplace_back(wanted["name"].text().value_or("")));
    Json answer = Json::Object({{"verified", known}});
    if (!known)
      answer.Set("message", "No kernel of that name ran, and no halt is in such a function.");
    return answer;
  });
  breakpoints_->SetFunctions(names);
  return Json::Object({{"breakpoints", answers}});
}

Json DapSession::Move(const std::string& command) {
  const Direction direction = command == "stepBack" || command == "reverseContinue"
                                  ? Direction::kBack
                                  : Direction::kForward;
  const bool far = command == "continue" || command == "reverseContinue";
  const viewer::Moment end = outline().EndOf(moment_.operation);
  const std::optional<viewer::Moment> target = far ? breakpoints_->Continue(moment_, direction)
                                               : command == "stepOut" && end != moment_
                                                   ? end
                                                   : outline().Step(moment_, direction);
  // The session stays open at either end, so that one can turn back.
  if (!target)
    Say(direction == Direction::kBack ? "This is the start of the tape."
                                      : "This is the end of the tape.");
  GoTo(target.value_or(*outline().Last(direction)), !target ? "pause"
                                                    : far   ? "breakpoint"
                                                            : "step");
  return command == "continue" ? Json::Object({{"allThreadsContinued", true}}) : Json::Object();
}

std::optional<Json> DapSession::ConsoleCommand(std::string_view text) {
  text = Trim(text);
  const std::string_view rest = Trim(text.substr(std::min(text.find(' '), text.size())));
  if (text.starts_with("stop ")) {
    const std::optional<std::uint64_t> number = ParseNumber(rest);
    if (!number) throw Error(ErrorKind::kUsage, "'{}' is not a stop's number", rest);
    GoTo(session_->MomentOf(kA, StopId{*number}), "goto");
  } else if (text.starts_with("thread ")) {
    stop_ = std::make_unique<DapStop>(*session_, moment_, editor_, ParseThreadPlace(rest));
    Announce("goto");
  } else {
    return {};
  }
  return Json::Object({{"result", stop_->Headline()}, {"variablesReference", 0}});
}

void DapSession::GoTo(const viewer::Moment& moment, std::string_view reason) {
  stop_ = std::make_unique<DapStop>(*session_, moment, editor_);
  moment_ = moment;
  Announce(reason);
}

void DapSession::Announce(std::string_view reason) {
  const viewer::Outline::Halt* halt = outline().HaltAt(moment_);
  const bool fatal = halt != nullptr && halt->kind != schema::Stop::Kind::BREAKPOINT;
  for (const std::string& doubt : viewer::DoubtsAbout(*session_->View(kA, moment_))) Say(doubt);
  Json body = Json::Object({{"reason", fatal ? "exception" : reason},
                            {"description", stop_->Headline()},
                            {"threadId", 1},
                            {"allThreadsStopped", true}});
  if (fatal) body.Set("text", halt->location);
  Send("stopped", body);
}

void DapSession::Send(std::string_view event, const Json& body) {
  events_.push_back(Json::Object({{"type", "event"}, {"event", event}, {"body", body}}));
}

void DapSession::Say(const std::string& text) {
  Send("output", Json::Object({{"category", "console"}, {"output", Printable(text) + "\n"}}));
}

}  // namespace warptape::cli

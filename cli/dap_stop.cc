// A stop's threads, frames and code.
#include "cli/dap_stop.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/wording.h"
#include "inspect/abridged.h"
#include "inspect/arguments.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

// Editors list every thread, and a GPU holds a quarter of a million. The console reaches the rest.
constexpr std::size_t kMostThreads = 256;
constexpr std::size_t kMostWarpsOfAGroup = 16;
constexpr std::int64_t kMostInstructions = 1 << 16;
constexpr std::int64_t kInstructionStride = 16;

std::string ThreadTitle(schema::Thread::Reader thread) {
  return fmt::format("block {} thread {}", FormatDim(thread.getBlock()),
                     FormatDim(thread.getThread()));
}

}  // namespace

DapStop::DapStop(viewer::Session& session, const viewer::Moment& moment, EditorState& editor,
                 const std::optional<ThreadPlace>& thread)
    : session_(session),
      tape_(session.tape(kA)),
      code_(session.code(kA)),
      editor_(editor),
      moment_(moment),
      stop_(session.View(kA, moment)) {
  ListThreads(thread);
}

Json DapStop::Handle(const std::string& command, const Json& arguments) {
  if (command == "threads") {
    std::size_t id = 0;
    return Json::Object({{"threads", Json::ArrayOf(threads_, [&](const EditorThread& thread) {
                            return Json::Object({{"id", ++id}, {"name", thread.name}});
                          })}});
  }
  if (command == "loadedSources") {
    return Json::Object(
        {{"sources", Json::ArrayOf(tape_.definitions().sources, [&](const auto& each) {
            return SourceJson(AsText(each.second.getPath()));
          })}});
  }
  if (command == "stackTrace") return StackTrace(arguments);
  if (command == "scopes") return Scopes(arguments);
  if (command == "variables") return Variables(arguments);
  if (command == "evaluate") return Evaluate(arguments);
  if (command == "source") return SourceContent(arguments);
  if (command == "exceptionInfo") return ExceptionInfo();
  if (command == "readMemory") return ReadMemory(arguments);
  if (command == "disassemble") return Disassemble(arguments);
  throw Error(ErrorKind::kUsage, "a tape cannot do '{}'", command);
}

std::string DapStop::Headline() const {
  const std::string what = Abridged(Describe(tape_.definitions(), *stop_->operation));
  if (!moment_.stop) return fmt::format("operation {}: {}", Number(moment_.operation), what);
  return fmt::format(
      "stop {}: {} {}", Number(*moment_.stop),
      IsHalt(*stop_->stop) ? fmt::format("{} in", NameOf(stop_->stop->getKind())) : "after", what);
}

void DapStop::ListThreads(const std::optional<ThreadPlace>& first) {
  const schema::Halt::Reader halt = stop_->stop->getHalt();
  viewer::Focus focus =
      first ? viewer::FocusOnThread(tape_, *stop_, *first) : viewer::FocusOn(tape_, *stop_);
  const auto warp_title = [&](std::uint32_t number) {
    const schema::Warp::Reader warp = halt.getWarps()[number];
    return fmt::format("block {} warp {}", FormatDim(warp.getBlock()),
                       viewer::RankInBlock(*stop_, warp.getFirstThread()) / 32);
  };
  const bool on_host = !focus.thread && !focus.warp && focus.frames.size() != 0;
  threads_.push_back({focus.thread ? ThreadTitle(**focus.thread)
                      : focus.warp ? warp_title(*focus.warp)
                      : on_host    ? "host"
                                   : fmt::format("stream {}", stop_->operation->getStream()),
                      [focus] { return focus; }, !on_host});

  const auto add_thread = [&](schema::Thread::Reader thread) {
    if (threads_.size() >= kMostThreads) return;
    std::string title = ThreadTitle(thread);
    if (std::ranges::count(threads_, title, &EditorThread::name) != 0) return;
    threads_.push_back({std::move(title), [this, place = PlaceOf(thread)] {
                          return viewer::FocusOnThread(tape_, *stop_, place);
                        }});
  };
  if (focus.warp) {
    for (const auto& thread : ThreadsOf(tape_, *stop_, halt.getWarps()[*focus.warp]))
      add_thread(*thread);
  }
  for (const WarpGroup& group : GroupWarps(halt)) {
    for (std::size_t i = 0; i < std::min(group.warps.size(), kMostWarpsOfAGroup); ++i) {
      const std::uint32_t warp = group.warps[i];
      if (warp == focus.warp || threads_.size() >= kMostThreads) continue;
      threads_.push_back({warp_title(warp) + (group.waits_at_barrier ? ", at a barrier" : ""),
                          [this, warp] { return viewer::FocusOnWarp(tape_, *stop_, warp); }});
    }
  }
  for (const schema::Thread::Reader thread : halt.getThreads()) add_thread(thread);
  for (unsigned i = on_host ? 1 : 0; i < halt.getHostStacks().size(); ++i) {
    const auto stack = tape_.definitions().host_stacks.find(halt.getHostStacks()[i]);
    if (stack == tape_.definitions().host_stacks.end()) continue;
    threads_.push_back(
        {fmt::format("host thread {}", i + 1),
         [frames = stack->second.getFrames()] { return viewer::Focus{.frames = frames}; }, false});
  }
}

Json DapStop::StackTrace(const Json& arguments) {
  const auto number = static_cast<std::size_t>(arguments["threadId"].integer().value_or(0));
  if (number - 1 >= threads_.size())
    throw Error(ErrorKind::kUsage, "there is no thread {}", number);
  const EditorThread& thread = threads_[number - 1];
  const viewer::Focus focus = thread.focus();
  std::optional<schema::Kernel::Reader> kernel;
  if (thread.on_gpu && stop_->operation->isLaunch()) {
    kernel = tape_.definitions().kernel(stop_->operation->getLaunch().getKernel());
  }

  std::vector<Json> frames;
  for (const schema::Frame::Reader frame : focus.frames) {
    Json& json =
        frames.emplace_back(FrameJson({focus, frame}, Abridged(AsText(frame.getFunction())),
                                      {AsText(frame.getFile()), frame.getLine()}));
    if (kernel && frame.getCodeFunction().size() != 0) {
      json.Set("instructionPointerReference",
               CodeAddress(*kernel, frame.getCodeFunction(), frame.getCodeOffset()));
    }
  }
  if (frames.empty()) {
    Json& json = frames.emplace_back(
        FrameJson({focus}, Headline(), kernel ? code_.PlaceOf(*kernel) : SourcePlace()));
    if (kernel)
      json.Set("instructionPointerReference", CodeAddress(*kernel, kernel->getMangledName(), 0));
  }
  for (const HostFrame& caller : thread.on_gpu
                                     ? HostStackOf(tape_, stop_->operation->getHostStack())
                                     : std::vector<HostFrame>()) {
    const std::string name = CallSite{.stack = {caller}}.Callers();
    if (!name.empty())
      frames.emplace_back(FrameJson({}, name + " (host)", {})).Set("presentationHint", "subtle");
  }

  const auto clamped = [&](const char* key) {
    return std::min(static_cast<std::size_t>(arguments[key].integer().value_or(0)), frames.size());
  };
  std::span<const Json> wanted = std::span(frames).subspan(clamped("startFrame"));
  if (clamped("levels") != 0) wanted = wanted.first(std::min(clamped("levels"), wanted.size()));
  return Json::Object({{"stackFrames", Json::ArrayOf(wanted)}, {"totalFrames", frames.size()}});
}

Json DapStop::FrameJson(EditorFrame frame, std::string_view name, SourcePlace place) {
  frames_.push_back(std::move(frame));
  Json json = Json::Object(
      {{"id", frames_.size()}, {"name", name.empty() ? "??" : name}, {"line", 0}, {"column", 0}});
  if (place.line == 0) return json;
  json.Set("source", SourceJson(place.file));
  json.Set("line", std::int64_t{place.line} + editor_.line_shift);
  json.Set("column", editor_.first_column);
  return json;
}

// A file that the tape lacks gets no path, or the editor would open whatever a tape names.
Json DapStop::SourceJson(std::string_view path) const {
  Json json = Json::Object({{"name", path.substr(path.find_last_of("/\\") + 1)}});
  for (const auto& [id, source] : tape_.definitions().sources) {
    if (AsText(source.getPath()) != path || !source.hasText()) continue;
    json.Set("path", path);
    json.Set("sourceReference", id);
    json.Set("origin", "from the tape");
    return json;
  }
  json.Set("presentationHint", "deemphasize");
  json.Set("origin", fmt::format("the tape lacks {}", path));
  return json;
}

Json DapStop::SourceContent(const Json& arguments) const {
  const auto& sources = tape_.definitions().sources;
  const auto found =
      sources.find(static_cast<std::uint32_t>(arguments["sourceReference"].integer().value_or(0)));
  const SourceText* text =
      found != sources.end() ? code_.Source(AsText(found->second.getPath())) : nullptr;
  if (text == nullptr)
    throw Error(ErrorKind::kUsage, "the tape lacks this file. --source-dir adds it");
  return Json::Object({{"content", fmt::format("{}\n", fmt::join(text->lines, "\n"))}});
}

Json DapStop::ExceptionInfo() const {
  const schema::Halt::Reader halt = stop_->stop->getHalt();
  std::vector<std::string> parts{Headline()};
  if (halt.getMessage().size() != 0) parts.emplace_back(AsText(halt.getMessage()));
  if (halt.getFaultAddress() != 0) parts.push_back("address " + Hex(halt.getFaultAddress()));
  if (const auto relation = RelateFault(tape_, *stop_)) parts.push_back(relation->Text());
  return Json::Object({{"exceptionId", AsText(halt.getLocation())},
                       {"description", fmt::format("{}", fmt::join(parts, "\n"))},
                       {"breakMode", "unhandled"}});
}

std::string DapStop::CodeAddress(schema::Kernel::Reader kernel, capnp::Text::Reader symbol,
                                 std::uint32_t offset) const {
  auto& all = editor_.functions;
  const std::pair<std::uint32_t, std::string> function(kernel.getModule(), AsText(symbol));
  const auto place = static_cast<std::uint64_t>(std::ranges::find(all, function) - all.begin());
  if (place == all.size()) all.push_back(function);
  return Hex(((place + 1) << 32) + offset);
}

Json DapStop::Disassemble(const Json& arguments) const {
  const std::uint64_t address =
      ParseNumber(arguments["memoryReference"].text().value_or("")).value_or(0) +
      arguments["offset"].integer().value_or(0);
  // An editor that scrolls up asks from just before a function.
  const std::uint64_t function = (address + (1U << 31)) >> 32;
  if (function - 1 >= editor_.functions.size())
    throw Error(ErrorKind::kUsage, "there is no code at {}", Hex(address));
  const auto& [module, symbol] = editor_.functions[function - 1];
  const FunctionCode& code = code_.Function(module, symbol);
  if (!code.why_no_sass.empty()) throw Error(ErrorKind::kUsage, "no SASS: {}", code.why_no_sass);
  const std::int64_t count = arguments["instructionCount"].integer().value_or(0);
  if (count > kMostInstructions)
    throw Error(ErrorKind::kUsage, "at most {} instructions at once", kMostInstructions);

  Json instructions = Json::Array();
  std::uint64_t at =
      address - (address % kInstructionStride) +
      (static_cast<std::uint64_t>(arguments["instructionOffset"].integer().value_or(0)) *
       kInstructionStride);
  for (std::int64_t i = 0; i < count; ++i, at += kInstructionStride) {
    const FunctionCode::Instruction* one =
        at >> 32 == function ? code.InstructionAt(static_cast<std::uint32_t>(at)) : nullptr;
    Json json =
        Json::Object({{"address", Hex(at)}, {"instruction", one != nullptr ? one->text : ""}});
    if (one == nullptr) json.Set("presentationHint", "invalid");
    if (one != nullptr && one->offset == 0) json.Set("symbol", Abridged(code.name));
    if (one != nullptr && one->source.line != 0) {
      json.Set("location", SourceJson(one->source.file));
      json.Set("line", std::int64_t{one->source.line} + editor_.line_shift);
    }
    instructions.Push(json);
  }
  return Json::Object({{"instructions", instructions}});
}

}  // namespace warptape::cli

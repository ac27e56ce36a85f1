// The viewer's answers about code, and about the threads that a halt found in it.
#include <algorithm>

#include "cli/view_api.h"
#include "cli/wording.h"
#include "formats/demangle.h"
#include "inspect/abridged.h"
#include "inspect/arguments.h"
#include "inspect/viewer/code_marks.h"
#include "inspect/viewer/stop_facts.h"

namespace warptape::cli {
namespace {

constexpr std::size_t kMostListedGroups = 40;
constexpr std::size_t kMostWarpsOfGroup = 128;
constexpr std::uint32_t kLanesOfWarp = 32;

// A file is its place in the function's list, since a path on every instruction would swamp it.
Json LineJson(const FunctionCode& code, const SourcePlace& place) {
  return Json::Array({std::ranges::find(code.files, place.file) - code.files.begin(), place.line});
}

Json LinesJson(const FunctionCode& code, std::vector<SourcePlace> places) {
  std::erase_if(places, [](const SourcePlace& place) { return place.line == 0; });
  return Json::ArrayOf(places, [&](const SourcePlace& place) { return LineJson(code, place); });
}

Json ReasonJson(const std::string& reason) { return reason.empty() ? Json() : Json(reason); }

const FunctionCode* FunctionIn(CodeView& view, schema::Kernel::Reader kernel,
                               const std::optional<std::string>& symbol) {
  return symbol ? &view.Function(kernel.getModule(), *symbol) : &view.OfKernel(kernel);
}

Json VariableTreeJson(const StopView& stop, schema::Variable::Reader variable) {
  Json json = Json::Object({{"name", AsText(variable.getName())},
                            {"type", Abridged(AsText(variable.getType()))},
                            {"value", ValueText(variable)},
                            {"trust", NameOf(variable.getTrust())},
                            {"members", Json::ArrayOf(variable.getMembers(), [&](auto member) {
                               return VariableTreeJson(stop, member);
                             })}});
  if (const auto address = viewer::AddressIn(stop, variable)) json.Set("buffer", Hex(*address));
  if (const auto type = viewer::PointeeOf(variable)) json.Set("as", type->name);
  return json;
}

Json StackJson(CodeView& view, const StopView& stop, Frames frames) {
  return Json::ArrayOf(frames, [&](schema::Frame::Reader frame) {
    const SourceText* source = view.Source(AsText(frame.getFile()));
    return Json::Object({{"function", Abridged(AsText(frame.getFunction()))},
                         {"file", AsText(frame.getFile())},
                         {"line", frame.getLine()},
                         {"text", source != nullptr ? Json(source->Line(frame.getLine())) : Json()},
                         {"address", Hex(frame.getAddress())},
                         {"inlined", frame.getInlined()},
                         {"symbol", AsText(frame.getCodeFunction())},
                         {"offset", frame.getCodeOffset()},
                         {"variables", Json::ArrayOf(frame.getVariables(), [&](auto each) {
                            return VariableTreeJson(stop, each);
                          })}});
  });
}

// How many warps are at each instruction, and at each line of any of their frames.
void AddPositions(schema::Halt::Reader halt, Json& json) {
  using Places = std::map<std::pair<std::string_view, std::uint32_t>, std::uint64_t>;
  Places instructions;
  Places lines;
  for (const schema::Warp::Reader warp : halt.getWarps()) {
    for (bool innermost = true; const schema::Frame::Reader frame : warp.getFrames()) {
      if (std::exchange(innermost, false)) {
        ++instructions[{AsText(frame.getCodeFunction()), frame.getCodeOffset()}];
      }
      ++lines[{AsText(frame.getFile()), frame.getLine()}];
    }
  }
  const auto triple = [](const Places::value_type& each) {
    return Json::Array({each.first.first, each.first.second, each.second});
  };
  json.Set("warps_at_instructions", Json::ArrayOf(instructions, triple));
  json.Set("warps_at_lines", Json::ArrayOf(lines, triple));
}

Json ListedGroupJson(CodeView& view, const StopView& stop, const WarpGroup& group) {
  const auto warp_json = [&](std::uint32_t number) {
    const schema::Warp::Reader warp = stop.stop->getHalt().getWarps()[number];
    return Json::Array(
        {number, fmt::format("warp {} of block {}",
                             viewer::RankInBlock(stop, warp.getFirstThread()) / kLanesOfWarp,
                             FormatDim(warp.getBlock()))});
  };
  const std::span<const std::uint32_t> warps = group.warps;
  return Json::Object(
      {{"frames", StackJson(view, stop, group.frames)},
       {"at_barrier", group.waits_at_barrier},
       {"count", warps.size()},
       {"blocks", group.blocks},
       {"diverged", group.diverged},
       {"warps",
        Json::ArrayOf(warps.first(std::min(warps.size(), kMostWarpsOfGroup)), warp_json)}});
}

// Each lane of the focused warp, with its thread's name where the stop holds it.
Json LanesJson(const Tape& tape, const StopView& stop, const viewer::Focus& focus) {
  std::array<std::optional<std::string>, kLanesOfWarp> names;
  const auto note = [&](schema::Thread::Reader thread) {
    names[viewer::RankInBlock(stop, thread.getThread()) % kLanesOfWarp] =
        viewer::NameOfThread(thread);
  };
  const schema::Halt::Reader halt = stop.stop->getHalt();
  std::optional<schema::Warp::Reader> warp;
  if (focus.warp) {
    warp = halt.getWarps()[*focus.warp];
    for (const Held<schema::Thread>& thread : ThreadsOf(tape, stop, *warp)) note(*thread);
  } else if (focus.thread) {
    const auto warp_of = [&](schema::Thread::Reader thread) {
      return std::pair(PlaceOf(thread).block,
                       viewer::RankInBlock(stop, thread.getThread()) / kLanesOfWarp);
    };
    for (const schema::Thread::Reader thread : halt.getThreads()) {
      if (warp_of(thread) == warp_of(**focus.thread)) note(thread);
    }
  } else {
    return Json::Array();
  }
  Json lanes = Json::Array();
  for (std::uint32_t lane = 0; lane < kLanesOfWarp; ++lane) {
    const auto has = [&](std::uint32_t mask) { return ((mask >> lane) & 1) != 0; };
    const char* state = !warp                         ? "unknown"
                        : has(warp->getActiveLanes()) ? "active"
                        : has(warp->getValidLanes())  ? "diverged"
                                                      : "exited";
    lanes.Push(Json::Object({{"thread", names[lane]}, {"state", state}}));
  }
  return lanes;
}

}  // namespace

std::string_view HaltKindOf(const StopView& stop) {
  return IsHostCrash(stop) ? "crash" : NameOf(stop.stop->getKind());
}

Json CodeAnswer(const Question& question) {
  const auto id = static_cast<std::uint32_t>(question.Whole("kernel").value_or(0));
  const schema::Kernel::Reader kernel = question.tape().definitions().kernel(id);
  CodeView& view = question.session.code(question.side);
  const FunctionCode& code = *FunctionIn(view, kernel, question.Text("function"));
  const auto instruction_json = [&](const FunctionCode::Instruction& one) {
    std::vector<SourcePlace> places{one.source};
    places.insert(places.end(), one.inlined_at.begin(), one.inlined_at.end());
    return Json::Array({one.offset, one.text, LinesJson(code, places), one.ptx_line});
  };
  const auto ptx_json = [&](const FunctionCode::PtxLine& one) {
    return Json::Array({one.number, one.text, LinesJson(code, {one.source}), one.number});
  };
  const auto function_json = [](const std::string& symbol) {
    return Json::Array({symbol, Abridged(Demangle(symbol))});
  };
  return Json::Object({{"symbol", code.mangled_name},
                       {"functions", Json::ArrayOf(view.FunctionsOf(kernel), function_json)},
                       {"files", Json::ArrayOf(code.files)},
                       {"edited_files", Json::ArrayOf(code.edited_files)},
                       {"stores", LinesJson(code, viewer::LinesThatStore(code))},
                       {"ptx", Json::ArrayOf(code.ptx, ptx_json)},
                       {"sass", Json::ArrayOf(code.instructions, instruction_json)},
                       {"why_no_source", ReasonJson(code.why_no_source)},
                       {"why_no_ptx", ReasonJson(code.why_no_ptx)},
                       {"why_no_sass", ReasonJson(code.why_no_sass)}});
}

Json SourceAnswer(const Question& question) {
  const std::string path = question.Text("path").value_or("");
  const SourceText* source = question.session.code(question.side).Source(path);
  if (source == nullptr)
    throw Error(ErrorKind::kUsage, "the tape lacks {}. --source-dir adds it", path);
  return Json::Object({{"lines", Json::ArrayOf(source->lines)}});
}

Json ChangedLinesAnswer(const Question& question) {
  viewer::Session& session = question.session;
  const std::size_t side = question.side;
  const auto partner = session.Partner(side, question.moment(), question.budget);
  if (!partner) return Json::Object({{"lines", Json::Array()}});
  const auto code_of = [&](std::size_t of, const viewer::Moment& moment) -> const FunctionCode& {
    const Held<schema::Operation> operation = session.tape(of).operation(moment.operation);
    if (!operation->isLaunch()) throw Error(ErrorKind::kUsage, "this operation runs no kernel");
    return *FunctionIn(session.code(of),
                       session.tape(of).definitions().kernel(operation->getLaunch().getKernel()),
                       question.Text("function"));
  };
  const FunctionCode& ours = code_of(side, question.moment());
  const auto lines = viewer::LinesThatDiffer(session.code(side), ours, session.code(1 - side),
                                             code_of(1 - side, *partner));
  return Json::Object({{"lines", LinesJson(ours, lines)}});
}

Json HaltAnswer(const Question& question) {
  const Tape& tape = question.tape();
  const std::shared_ptr<const StopView> stop = question.view();
  CodeView& view = question.session.code(question.side);
  const schema::Halt::Reader halt = stop->stop->getHalt();
  std::vector<WarpGroup> groups = GroupWarps(halt);
  const std::size_t more = groups.size() - std::min(groups.size(), kMostListedGroups);
  groups.resize(groups.size() - more);
  const std::optional<AddressRelation> relation = RelateFault(tape, *stop);
  Json gaps = Json::Array();
  for (const Gap& gap : tape.definitions().gaps) {
    if (gap.subject == schema::Gap::Subject::BREAKPOINT && gap.from <= stop->operation_id) {
      gaps.Push(gap.reason);
    }
  }
  const bool live = relation && relation->kind != AddressRelation::Kind::kFreed;
  const schema::Halt::Access access = halt.getAccess();
  Json json = Json::Object(
      {{"kind", HaltKindOf(*stop)},
       {"location", Abridged(AsText(halt.getLocation()))},
       {"origin", NameOf(halt.getOrigin())},
       {"message", AsText(halt.getMessage())},
       {"address", halt.getFaultAddress() != 0 ? Json(Hex(halt.getFaultAddress())) : Json()},
       {"access", access == schema::Halt::Access::UNKNOWN ? Json()
                  : access == schema::Halt::Access::READ  ? Json("read")
                                                          : Json("write")},
       {"access_size", halt.getAccessSize()},
       {"relation", relation ? Json(relation->Text()) : Json()},
       {"buffer", live ? Json(std::to_string(relation->buffer->getId())) : Json()},
       {"threads", CountThreads(halt)},
       {"groups",
        Json::ArrayOf(groups,
                      [&](const auto& each) { return ListedGroupJson(view, *stop, each); })},
       {"more_groups", more},
       {"outputs",
        Json::ArrayOf(halt.getOutputs(), [&](auto each) { return VariableTreeJson(*stop, each); })},
       {"host_stacks", Json::ArrayOf(halt.getHostStacks(),
                                     [&](std::uint32_t id) {
                                       return CallSite{.stack = HostStackOf(tape, id)}.Callers();
                                     })},
       {"gaps", gaps}});
  AddPositions(halt, json);
  return json;
}

Json ThreadAnswer(const Question& question) {
  const Tape& tape = question.tape();
  const std::shared_ptr<const StopView> stop = question.view();
  const std::optional<std::string> name = question.Text("thread");
  const std::optional<std::uint64_t> warp = question.Whole("warp");
  const viewer::Focus focus = name   ? viewer::FocusOnThread(tape, *stop, ParseThreadPlace(*name))
                              : warp ? viewer::FocusOnWarp(tape, *stop, *warp)
                                     : viewer::FocusOn(tape, *stop);
  const schema::Thread::Reader thread = focus.thread ? **focus.thread : schema::Thread::Reader();
  return Json::Object(
      {{"name", focus.thread ? Json(viewer::NameOfThread(thread)) : Json()},
       {"block", ToJson(thread.getBlock())},
       {"thread", ToJson(thread.getThread())},
       {"warp", focus.warp},
       {"lanes", LanesJson(tape, *stop, focus)},
       {"frames", StackJson(question.session.code(question.side), *stop, focus.frames)},
       {"own_frame", viewer::OwnDepth(focus.frames)},
       {"registers", Json::ArrayOf(thread.getRegisters())},
       {"predicates", Json::ArrayOf(thread.getPredicates())},
       {"uniform_registers", Json::ArrayOf(thread.getUniformRegisters())},
       {"uniform_predicates", Json::ArrayOf(thread.getUniformPredicates())},
       {"memories", Json::ArrayOf(focus.memories)},
       {"owner", focus.owner}});
}

}  // namespace warptape::cli

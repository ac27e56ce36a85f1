#include "cli/show_stop.h"

#include <map>

#include "cli/nested_launches.h"
#include "cli/print.h"
#include "cli/show_halt.h"
#include "cli/wording.h"
#include "inspect/arguments.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

// Finding the ranges takes a walk from the start of the tape, and `show` has to stay quick.
constexpr std::uint64_t kMostOperationsWalked = 100'000;

std::map<BufferId, std::uint64_t> ChangedChunks(const StopView& stop) {
  std::map<BufferId, std::uint64_t> changed;
  for (const auto change : stop.stop->getChanges()) ++changed[BufferId{change.getBuffer()}];
  return changed;
}

Json ArgumentJson(std::size_t index, const Argument& argument) {
  const Parameter& parameter = argument.parameter;
  const bool number =
      !parameter.is_pointer && parameter.type && parameter.type->size == parameter.size;
  Json json =
      Json::Object({{"name", fmt::format("arg{}", index)},
                    {"type", parameter.declared.empty() ? Json() : Json(parameter.declared)},
                    {"source_name", parameter.name.empty() ? Json() : Json(parameter.name)},
                    {"size", parameter.size},
                    {"value", number ? ToJson(*parameter.type, argument.bytes)
                                     : Json(FormatArgument(parameter, argument.bytes))}});
  if (argument.is_buffer()) {
    json.Set("buffer", Number(argument.pointers.front().buffer));
    json.Set("offset", argument.pointers.front().offset);
  } else if (!argument.pointers.empty()) {
    json.Set("pointers", Json::ArrayOf(argument.pointers, [](const ArgumentPointer& pointer) {
               return Json::Object({{"position", pointer.position},
                                    {"buffer", Number(pointer.buffer)},
                                    {"offset", pointer.offset}});
             }));
  }
  return json;
}

Json ShownStopJson(const Tape& tape, const StopView& stop) {
  Json json = Json::Object({{"stop", Number(stop.id)},
                            {"kind", NameOf(stop.stop->getKind())},
                            {"operation", Number(stop.operation_id)},
                            {"stream", stop.operation->getStream()},
                            {"kernel", KernelJson(tape, *stop.operation)}});
  if (stop.operation->isLaunch()) {
    const schema::Launch::Reader launch = stop.operation->getLaunch();
    json.Set("symbol", AsText(tape.definitions().kernel(launch.getKernel()).getMangledName()));
    json.Set("grid_shape", ToJson(launch.getGrid()));
    json.Set("block_shape", ToJson(launch.getBlock()));
    json.Set("dynamic_shared_memory", launch.getDynamicSharedMemory());
    json.Set("arguments", Json::ArrayOf(ArgumentsAt(tape, stop),
                                        [index = std::size_t{0}](const Argument& argument) mutable {
                                          return ArgumentJson(index++, argument);
                                        }));
  } else {
    json.Set("what", Describe(tape.definitions(), *stop.operation));
  }
  auto changed = ChangedChunks(stop);
  json.Set("buffers", Json::ArrayOf(stop.state.buffers(), [&](const auto& entry) {
             const BufferState& buffer = entry.second;
             return Json::Object(
                 {{"id", Number(buffer.id)},
                  {"name", AsText(buffer.allocation->getName())},
                  {"kind", NameOf(buffer.allocation->getKind())},
                  {"address", Hex(Number(buffer.address))},
                  {"size", buffer.size},
                  {"changed_chunks", changed[buffer.id]},
                  {"host_stack", ToJson(HostStackOf(tape, buffer.allocation->getHostStack()))}});
           }));
  json.Set("unread", Json::ArrayOf(stop.stop->getUnread()));
  json.Set("overlapped", Json::ArrayOf(stop.stop->getOverlapped()));
  return json;
}

// Libraries pass structs of kilobytes, and bare words of them tell a reader little.
std::string BriefValue(const Argument& argument) {
  const Parameter& parameter = argument.parameter;
  if (parameter.layout || parameter.type || argument.bytes.size() <= 64) {
    return FormatArgument(parameter, argument.bytes);
  }
  return FormatArgument(parameter, ByteView(argument.bytes).first(32)) + " ... (--json has all)";
}

void PrintLaunch(const StopView& stop, const std::vector<Argument>& arguments) {
  const schema::Launch::Reader launch = stop.operation->getLaunch();
  Item("shape", "grid {}, block {}, {} of dynamic shared memory", FormatDim(launch.getGrid()),
       FormatDim(launch.getBlock()), FormatSize(launch.getDynamicSharedMemory()));
  const auto place = [&](const ArgumentPointer& pointer) {
    return FormatPlace(*stop.state.buffers().at(pointer.buffer).allocation, pointer.offset);
  };
  for (std::size_t index = 0; const Argument& argument : arguments) {
    const Parameter& parameter = argument.parameter;
    const std::string name = fmt::format("arg{}", index++);
    Item(name, "{}{} = {}",
         parameter.declared.empty() ? Counted(parameter.size, "byte") : parameter.declared,
         parameter.name.empty() ? "" : " " + parameter.name,
         argument.is_buffer() ? place(argument.pointers.front()) : BriefValue(argument));
    if (argument.is_buffer()) continue;
    for (const ArgumentPointer& pointer : argument.pointers) {
      Item("", "{}+{} = {}", name, pointer.position, place(pointer));
    }
  }
}

void PrintBuffers(const Tape& tape, const StopView& stop, const std::vector<Argument>& arguments) {
  // A framework's process has a thousand, which would push the launch off the screen.
  constexpr std::size_t kMostListed = 40;
  auto changed = ChangedChunks(stop);
  for (const Argument& argument : arguments) {
    for (const ArgumentPointer& pointer : argument.pointers) changed.try_emplace(pointer.buffer);
  }
  const std::size_t live = stop.state.buffers().size();
  std::size_t unlisted = 0;
  Line("  buffer  kind                address        size  changed chunks  name, or allocated in");
  for (const auto& [id, buffer] : stop.state.buffers()) {
    if (live > kMostListed && !changed.contains(id)) {
      ++unlisted;
      continue;
    }
    std::string name(AsText(buffer.allocation->getName()));
    if (name.empty())
      name = CallSite{.stack = HostStackOf(tape, buffer.allocation->getHostStack())}.Callers();
    const std::string row = fmt::format(
        "{:>6}  {:<11}  {:>14}  {:>10}  {:<14}  {}", Number(id),
        NameOf(buffer.allocation->getKind()), Hex(Number(buffer.address)), FormatSize(buffer.size),
        buffer.current.empty() ? "not recorded" : Grouped(changed[id]), name);
    Line("  {}", row.substr(0, row.find_last_not_of(' ') + 1));
  }
  if (unlisted == 0) return;
  Line("  and {} that this stop neither changed nor was given; --json lists all",
       Counted(unlisted, "buffer"));
}

}  // namespace

void ShowStop(const Tape& tape, const StopView& stop, const std::optional<std::string>& thread,
              bool json) {
  const ChosenThread chosen = ChooseThread(tape, stop, thread);
  CallSite site{.stack = HostStackOf(tape, stop.operation->getHostStack())};
  const bool walk = Number(stop.operation_id) < kMostOperationsWalked;
  if (walk) site = SiteOf(tape, stop.operation_id);
  if (json) {
    Json report = ShownStopJson(tape, stop);
    AddCallSite(site, report);
    AddChildren(tape, stop.operation_id, report);
    if (!walk) report.Set("ranges", Json());
    if (IsHalt(*stop.stop)) AddHalt(tape, stop, chosen, report);
    return report.Print();
  }
  Line("Stop {}, {} operation {} on stream {}: {}", Number(stop.id),
       IsHalt(*stop.stop) ? fmt::format("a {} in", NameOf(stop.stop->getKind())) : "after",
       Number(stop.operation_id), stop.operation->getStream(),
       Describe(tape.definitions(), *stop.operation));
  for (const std::string& line : CallSiteLines(site)) Line("{}", line);
  const std::vector<Argument> arguments = ArgumentsAt(tape, stop);
  if (stop.operation->isLaunch()) PrintLaunch(stop, arguments);
  for (const std::string& child : ChildLines(tape, stop.operation_id)) Item("child", "{}", child);
  if (IsHalt(*stop.stop)) PrintHalt(tape, stop, chosen);
  PrintBuffers(tape, stop, arguments);
}

}  // namespace warptape::cli

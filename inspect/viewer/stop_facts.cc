#include "inspect/viewer/stop_facts.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "formats/dim3.h"
#include "inspect/text.h"

namespace warptape::viewer {
namespace {

constexpr std::uint64_t kLanes = 32;

bool SamePlace(schema::Dim3::Reader a, schema::Dim3::Reader b) { return ToArray(a) == ToArray(b); }

void FindMemories(const StopView& stop, schema::Dim3::Reader block, Focus& focus) {
  for (const schema::SharedMemory::Reader shared : stop.stop->getHalt().getSharedMemory()) {
    if (SamePlace(shared.getBlock(), block)) focus.memories = {"shared"};
  }
  if (focus.thread && (*focus.thread)->hasLocalMemory()) focus.memories.emplace_back("local");
  focus.owner = focus.thread ? NameOfThread(**focus.thread)
                             : fmt::format("{},{},{}:0", block.getX(), block.getY(), block.getZ());
}

Focus Around(const StopView& stop, const Held<schema::Thread>& thread) {
  Focus focus{.thread = thread, .frames = thread->getFrames()};
  FindMemories(stop, thread->getBlock(), focus);
  const auto warps = stop.stop->getHalt().getWarps();
  for (std::uint32_t i = 0; i < warps.size() && !focus.warp; ++i) {
    if (SamePlace(warps[i].getBlock(), thread->getBlock()) &&
        RankInBlock(stop, warps[i].getFirstThread()) / kLanes ==
            RankInBlock(stop, thread->getThread()) / kLanes) {
      focus.warp = i;
    }
  }
  return focus;
}

}  // namespace

std::vector<ShownArgument> ShownArguments(const std::vector<Argument>& arguments,
                                          const StopView& stop) {
  std::vector<ShownArgument> shown;
  const auto point = [&](const ArgumentPointer& pointer) {
    ShownArgument& last = shown.back();
    last.buffer = stop.state.Find(pointer.buffer);
    last.offset = pointer.offset;
    last.value = FormatPlace(*last.buffer->allocation, pointer.offset);
  };
  for (std::size_t index = 0; const Argument& argument : arguments) {
    const Parameter& parameter = argument.parameter;
    const std::string name = fmt::format("arg{}", index++);
    shown.push_back(
        {name, parameter.name,
         parameter.declared.empty() ? Counted(parameter.size, "byte") : parameter.declared,
         FormatArgument(parameter, argument.bytes)});
    for (const ArgumentPointer& pointer : argument.pointers) {
      if (!argument.is_buffer()) shown.push_back({fmt::format("{}+{}", name, pointer.position)});
      point(pointer);
    }
  }
  return shown;
}

std::vector<std::string> DoubtsAbout(const StopView& stop) {
  std::vector<std::string> doubts;
  if (const std::uint32_t error = stop.operation->getError(); error != 0) {
    doubts.push_back(fmt::format("The driver refused this with error {}, so nothing ran.", error));
  }
  if (const std::size_t others = stop.stop->getOverlapped().size(); others != 0) {
    doubts.push_back(fmt::format("{} ran meanwhile, and may have made these changes.",
                                 Counted(others, "other operation")));
  }
  if (const std::uint32_t span = stop.stop->getSpan(); span != 0) {
    doubts.push_back(fmt::format("{} had no stop, and may have made these changes.",
                                 Counted(span, "earlier operation")));
  }
  if (stop.stop->getHalt().getOrigin() == schema::Halt::Origin::DIFFERING_REPLAY) {
    doubts.emplace_back("This comes from a replay that ended with other bytes than the recording.");
  }
  return doubts;
}

std::optional<std::uint64_t> AddressIn(const StopView& stop, schema::Variable::Reader variable) {
  std::string_view text = AsText(variable.getValue());
  // The debugger may put the type in front, and a symbol or a string behind.
  if (text.starts_with('(')) text.remove_prefix(std::min(text.find(") 0x") + 2, text.size()));
  const auto address =
      text.starts_with("0x") ? ParseNumber(text.substr(0, text.find(' '))) : std::nullopt;
  return address && stop.state.Containing(DeviceAddress{*address}) != nullptr ? address
                                                                              : std::nullopt;
}

std::optional<ElementType> PointeeOf(schema::Variable::Reader variable) {
  const std::string_view type = AsText(variable.getType());
  if (std::ranges::count(type, '*') != 1) return {};
  std::vector<std::string_view> words = Split(type.substr(0, type.find('*')), ' ');
  // The debugger adds address spaces: "const @generic float * @parameter".
  std::erase_if(words, [](std::string_view word) {
    return word.empty() || word.starts_with('@') || word == "const" || word == "volatile";
  });
  return TypeNamed(fmt::format("{}", fmt::join(words, " ")));
}

Focus FocusOn(const Tape& tape, const StopView& stop) {
  const schema::Halt::Reader halt = stop.stop->getHalt();
  if (halt.getThreads().size() != 0) return Around(stop, stop.stop.Part(halt.getThreads()[0]));
  if (halt.getWarps().size() == 0) return {.frames = StoppedFrames(tape.definitions(), halt)};
  return FocusOnWarp(tape, stop, GroupWarps(halt).front().warps.front());
}

Focus FocusOnWarp(const Tape& tape, const StopView& stop, std::uint64_t warp) {
  const auto warps = stop.stop->getHalt().getWarps();
  if (warp >= warps.size()) {
    throw Error(ErrorKind::kUsage, "stop {} holds {}", Number(stop.id),
                Counted(warps.size(), "warp"));
  }
  const auto number = static_cast<std::uint32_t>(warp);
  Focus focus{.warp = number, .frames = warps[number].getFrames()};
  for (const Held<schema::Thread>& thread : ThreadsOf(tape, stop, warps[number])) {
    const std::uint64_t lane = RankInBlock(stop, thread->getThread()) % kLanes;
    const bool active = ((warps[number].getActiveLanes() >> lane) & 1) != 0;
    if (active || !focus.thread) focus.thread = thread;
    if (active) break;
  }
  if (focus.thread) focus.frames = (*focus.thread)->getFrames();
  FindMemories(stop, warps[number].getBlock(), focus);
  return focus;
}

Focus FocusOnThread(const Tape& tape, const StopView& stop, const ThreadPlace& place) {
  if (const auto thread = FindThread(tape, stop, place)) return Around(stop, *thread);
  throw Error(ErrorKind::kUsage, "stop {} does not hold thread {}:{}; it holds {}", Number(stop.id),
              fmt::join(place.block, ","), fmt::join(place.thread, ","),
              Counted(CountThreads(stop.stop->getHalt()), "thread"));
}

std::uint32_t OwnDepth(Frames frames) {
  const std::optional<schema::Frame::Reader> own = OwnFrame(frames);
  for (std::uint32_t depth = 0; depth < frames.size(); ++depth) {
    if (frames[depth].getFile() == own->getFile() && frames[depth].getLine() == own->getLine()) {
      return depth;
    }
  }
  return 0;
}

std::uint64_t RankInBlock(const StopView& stop, schema::Dim3::Reader thread) {
  const schema::Dim3::Reader shape =
      stop.operation->isLaunch() ? stop.operation->getLaunch().getBlock() : schema::Dim3::Reader();
  return thread.getX() +
         (shape.getX() * (thread.getY() + (std::uint64_t{shape.getY()} * thread.getZ())));
}

std::string NameOfThread(schema::Thread::Reader thread) {
  const ThreadPlace place = PlaceOf(thread);
  return fmt::format("{}:{}", fmt::join(place.block, ","), fmt::join(place.thread, ","));
}

}  // namespace warptape::viewer

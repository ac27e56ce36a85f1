#include "inspect/halt.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "formats/dim3.h"
#include "inspect/arguments.h"
#include "inspect/text.h"

namespace warptape {
namespace {

using Index = std::array<std::uint32_t, 3>;
using Relation = AddressRelation::Kind;

constexpr std::uint64_t kWarpSize = 32;
// Shared and local memory are addressed from 0, each in a window of this size.
constexpr std::uint64_t kWindowSize = std::uint64_t{1} << 24;

bool ParseIndex(std::string_view text, Index& out) {
  const std::vector<std::string_view> parts = Split(text, ',');
  for (std::size_t axis = 0; axis < parts.size(); ++axis) {
    const std::optional<std::uint64_t> number = ParseNumber(parts[axis]);
    if (!number || *number > UINT32_MAX || axis >= out.size()) return false;
    out[axis] = static_cast<std::uint32_t>(*number);
  }
  return !parts.empty();
}

bool IsIn(const StopView& stop, schema::Warp::Reader warp, const ThreadPlace& place) {
  const Index shape = ToArray(stop.operation->isLaunch() ? stop.operation->getLaunch().getBlock()
                                                         : schema::Dim3::Reader());
  const auto warp_of = [&](const Index& at) {
    return (at[0] + (shape[0] * (at[1] + (std::uint64_t{shape[1]} * at[2])))) / kWarpSize;
  };
  return ToArray(warp.getBlock()) == place.block &&
         warp_of(ToArray(warp.getFirstThread())) == warp_of(place.thread);
}

std::optional<AddressRelation> RelateToFreed(const Tape& tape, OperationId before,
                                             std::uint64_t address) {
  std::optional<AddressRelation> found;
  std::map<std::uint32_t, Held<schema::Buffer>> holders;
  for (EventStream events(tape); events.Next() && events.counts().operations <= Number(before);) {
    const schema::Event::Reader event = events.event();
    if (event.isAllocate()) {
      const schema::Buffer::Reader buffer = event.getAllocate();
      if (address - buffer.getAddress() >= buffer.getSize()) continue;
      holders[buffer.getId()] = events.held().Part(buffer);
    } else if (event.isFree() && holders.contains(event.getFree())) {
      const Held<schema::Buffer>& buffer = holders[event.getFree()];
      found = {.kind = Relation::kFreed,
               .buffer = buffer,
               .distance = address - buffer->getAddress(),
               .freed_before = OperationId{events.counts().operations},
               .freed_at = event.getHostStack()};
    }
  }
  return found;
}

std::optional<std::size_t> ArgumentInto(const std::vector<Argument>& arguments,
                                        schema::Buffer::Reader buffer) {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const ByteView bytes = arguments[index].bytes;
    for (std::size_t at = 0; at + 8 <= bytes.size(); at += 8) {
      if (Load<std::uint64_t>(bytes, at) - buffer.getAddress() < buffer.getSize()) return index;
    }
  }
  return {};
}

// A stray index is far likelier than a stray pointer, so the launch's own buffers come first.
std::optional<AddressRelation> FindNearest(const StopView& stop,
                                           const std::vector<Argument>& arguments,
                                           std::uint64_t address) {
  std::optional<AddressRelation> best;
  for (const auto& [id, buffer] : stop.state.buffers()) {
    const std::uint64_t start = Number(buffer.address);
    if (start == 0) continue;
    const AddressRelation next{
        .kind = address < start ? Relation::kBefore : Relation::kAfter,
        .buffer = buffer.allocation,
        .distance = address < start ? start - address : address - start - buffer.size,
        .argument = ArgumentInto(arguments, *buffer.allocation)};
    if (!best ||
        std::pair(!next.argument, next.distance) < std::pair(!best->argument, best->distance)) {
      best = next;
    }
  }
  return best;
}

}  // namespace

ThreadPlace PlaceOf(schema::Thread::Reader thread) {
  return {.block = ToArray(thread.getBlock()), .thread = ToArray(thread.getThread())};
}

ThreadPlace ParseThreadPlace(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ':');
  ThreadPlace place;
  if (parts.size() != 2 || !ParseIndex(parts[0], place.block) ||
      !ParseIndex(parts[1], place.thread)) {
    throw Error(ErrorKind::kUsage, "--thread needs BLOCK:THREAD, such as 3:17 or 1,2:0,5");
  }
  return place;
}

std::vector<Held<schema::Thread>> ThreadsOf(const Tape& tape, const StopView& stop,
                                            schema::Warp::Reader warp) {
  std::map<Index, Held<schema::Thread>> found;
  const auto add = [&](const auto& owner, schema::Thread::Reader thread) {
    const auto [x, y, z] = ToArray(thread.getThread());
    found.try_emplace({z, y, x}, owner.Part(thread));
  };
  for (const schema::Thread::Reader thread : stop.stop->getHalt().getThreads()) {
    if (IsIn(stop, warp, PlaceOf(thread))) add(stop.stop, thread);
  }
  if (warp.hasThreads()) {
    Bytes bytes;
    if (const std::optional<Gap> gap = tape.Read(warp.getThreads(), bytes)) {
      throw Error(ErrorKind::kDamaged, "a warp's threads are missing: {}", gap->reason);
    }
    const auto records = std::make_shared<const Records>(std::move(bytes));
    for (std::size_t i = 0; i < records->size(); ++i) {
      const Held<schema::Threads> stored = Hold<schema::Threads>(records, i);
      for (const schema::Thread::Reader thread : stored->getThreads()) add(stored, thread);
    }
  }
  std::vector<Held<schema::Thread>> threads;
  for (const auto& [index, thread] : found) threads.push_back(thread);
  return threads;
}

std::optional<Held<schema::Thread>> FindThread(const Tape& tape, const StopView& stop,
                                               const ThreadPlace& place) {
  const schema::Halt::Reader halt = stop.stop->getHalt();
  for (const schema::Thread::Reader thread : halt.getThreads()) {
    if (PlaceOf(thread) == place) return stop.stop.Part(thread);
  }
  for (const schema::Warp::Reader warp : halt.getWarps()) {
    if (!IsIn(stop, warp, place)) continue;
    for (const Held<schema::Thread>& thread : ThreadsOf(tape, stop, warp)) {
      if (PlaceOf(*thread) == place) return thread;
    }
  }
  return {};
}

std::uint64_t CountThreads(schema::Halt::Reader halt) {
  std::uint64_t stored = 0;
  for (const schema::Warp::Reader warp : halt.getWarps()) {
    if (warp.hasThreads()) stored += std::popcount(warp.getValidLanes());
  }
  return std::max<std::uint64_t>(stored, halt.getThreads().size());
}

Frames StoppedFrames(const Definitions& definitions, schema::Halt::Reader halt) {
  if (halt.getThreads().size() != 0) return halt.getThreads()[0].getFrames();
  if (halt.getHostStacks().size() != 0) {
    const auto stack = definitions.host_stacks.find(halt.getHostStacks()[0]);
    if (stack != definitions.host_stacks.end()) return stack->second.getFrames();
  }
  return halt.getWarps().size() != 0 ? halt.getWarps()[0].getFrames() : Frames();
}

std::optional<schema::Frame::Reader> OwnFrame(Frames frames) {
  for (const schema::Frame::Reader frame : frames) {
    const std::string_view file = AsText(frame.getFile());
    const bool cudas = Contains(file, "-linux/include/") || Contains(file, "/cuda/include/");
    if (frame.getLine() != 0 && !cudas) return frame;
  }
  return frames.size() != 0 ? std::optional(frames[0]) : std::nullopt;
}

std::string FormatFrame(schema::Frame::Reader frame) {
  std::string place = fmt::format("{:#x}", frame.getAddress());
  if (frame.getLine() != 0) {
    place = fmt::format("{}:{}", AsText(frame.getFile()), frame.getLine());
  } else if (frame.getCodeFunction().size() != 0) {
    place = fmt::format("offset {:#x}", frame.getCodeOffset());
  } else if (frame.getFile().size() != 0) {
    place += fmt::format(" in {}", AsText(frame.getFile()));
  }
  return fmt::format("{} at {}{}",
                     frame.getFunction().size() != 0 ? AsText(frame.getFunction()) : "??", place,
                     frame.getInlined() ? " (inlined)" : "");
}

std::vector<WarpGroup> GroupWarps(schema::Halt::Reader halt) {
  std::map<std::pair<bool, std::string>, std::size_t> places;
  std::vector<WarpGroup> groups;
  std::set<std::pair<std::size_t, Index>> blocks;
  for (std::uint32_t i = 0; const schema::Warp::Reader warp : halt.getWarps()) {
    std::string stack;
    for (const schema::Frame::Reader frame : warp.getFrames()) stack += FormatFrame(frame) + '\n';
    const auto [place, is_new] =
        places.try_emplace({warp.getWaitsAtBarrier(), std::move(stack)}, groups.size());
    if (is_new) {
      groups.push_back({.frames = warp.getFrames(), .waits_at_barrier = warp.getWaitsAtBarrier()});
    }
    WarpGroup& group = groups[place->second];
    group.warps.push_back(i++);
    if (blocks.emplace(place->second, ToArray(warp.getBlock())).second) ++group.blocks;
    if (warp.getActiveLanes() != warp.getValidLanes()) ++group.diverged;
  }
  std::ranges::stable_sort(groups, {}, [](const WarpGroup& group) { return group.warps.size(); });
  return groups;
}

std::string AddressRelation::Text() const {
  constexpr std::array kWords{"into", "into", "past the end of", "before"};
  std::string text =
      fmt::format("{} {} {} ({}{})", Counted(distance, "byte"), kWords.at(Number(kind)),
                  FormatPlace(*buffer, 0), argument ? fmt::format("arg{}, ", *argument) : "",
                  Counted(buffer->getSize(), "byte"));
  if (kind == Kind::kFreed) {
    text += fmt::format(", which was freed before operation {}", Number(freed_before));
  }
  return text;
}

std::optional<AddressRelation> RelateFault(const Tape& tape, const StopView& stop) {
  const std::uint64_t address = stop.stop->getHalt().getFaultAddress();
  if (address < kWindowSize) return {};
  const std::vector<Argument> arguments = ArgumentsAt(tape, stop);
  std::optional<AddressRelation> found;
  if (const BufferState* live = stop.state.Containing(DeviceAddress{address})) {
    found = {.kind = Relation::kInside,
             .buffer = live->allocation,
             .distance = address - Number(live->address)};
  } else {
    found = RelateToFreed(tape, stop.operation_id, address);
  }
  if (!found) return FindNearest(stop, arguments, address);
  found->argument = ArgumentInto(arguments, *found->buffer);
  return found;
}

std::string ValueText(schema::Variable::Reader variable) {
  using Trust = schema::Variable::Trust;
  if (variable.getValue().size() != 0 || variable.getTrust() == Trust::EXACT) {
    return std::string(AsText(variable.getValue()));
  }
  return variable.getTrust() == Trust::OPTIMISED_OUT ? "<optimized out>" : "<unreadable>";
}

bool IsHostCrash(const StopView& stop) {
  return stop.stop->getKind() == schema::Stop::Kind::FAULT &&
         AsText(stop.stop->getHalt().getLocation()).starts_with("SIG");
}

std::optional<StopView> FatalStop(const Tape& tape) {
  if (tape.counts().stops == 0) return {};
  try {
    const StopId last{tape.counts().stops - 1};
    const schema::Stop::Kind kind = tape.EventsAt(last).event().getStop().getKind();
    if (kind == schema::Stop::Kind::FAULT || kind == schema::Stop::Kind::HANG) return tape.At(last);
  } catch (const Error& error) {
    // The rest of a damaged tape can still be described.
    if (error.kind() != ErrorKind::kDamaged) throw;
  }
  return {};
}

}  // namespace warptape

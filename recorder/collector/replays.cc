#include "recorder/collector/replays.h"

#include <algorithm>
#include <deque>
#include <future>

namespace warptape::collector {
namespace {

// Starting one takes over a second, most of it in the driver and in attaching.
constexpr std::uint64_t kMostAtOnce = 4;
constexpr std::uint64_t kRoomForAContext = std::uint64_t{1} << 30;

}  // namespace

Replays::Replays(HaltBook& book, TapeWriter& writer, const std::filesystem::path& path)
    : book_(book), writer_(writer), path_(path), gdb_(book.setup.gdb) {
  // The signal that ended the program does not count.
  gdb_.interrupted = [&count = book.setup.interruptions, before = book.setup.interruptions.load()] {
    return count != before;
  };
}

schema::Context::Reader Replays::ContextOf(OperationId operation) const {
  const Definitions& facts = tape_.definitions();
  return facts.contexts.at(facts.streams.at(tape_.operation(operation)->getStream()).getContext());
}

std::size_t Replays::RoomFor(OperationId operation) const {
  std::uint64_t needed = kRoomForAContext;
  const DeviceState state = tape_.StateBefore(operation);
  for (const auto& [id, buffer] : state.buffers()) needed += buffer.size;
  return std::clamp<std::uint64_t>(ContextOf(operation).getMemory() / 4 / needed, 1, kMostAtOnce);
}

void Replays::RequireMeans() const {
  if (book_.choices.level != schema::Level::FULL) {
    throw Error(ErrorKind::kUsage, "a replay needs --level full");
  }
  if (gdb_.path.empty()) throw Error(ErrorKind::kUsage, "cuda-gdb was not found");
}

std::unique_ptr<HeldReplay> Replays::Start(OperationId operation) const {
  RequireMeans();
  auto replay = std::make_unique<HeldReplay>(path_, operation, book_.setup.environment, gdb_);
  Append(replay->access().gpu_uuid, AsBytes(ContextOf(operation).getGpuUuid()));
  return replay;
}

void Replays::ForEach(const std::vector<OperationId>& launches,
                      const std::function<void(OperationId, HeldReplay&)>& use,
                      const std::function<void(OperationId, const std::string&)>& fail) const {
  std::deque<std::future<std::unique_ptr<HeldReplay>>> starting;
  auto unstarted = launches.begin();
  for (const OperationId launch : launches) {
    while (unstarted != launches.end() && starting.size() < RoomFor(*unstarted)) {
      starting.push_back(std::async(std::launch::async, &Replays::Start, this, *unstarted++));
    }
    try {
      try {
        use(launch, *starting.front().get());
      } catch (const Error& error) {
        // A debugger that has died or lost its way is no reason to give up the launch.
        if (error.kind() != ErrorKind::kSystem || writer_.failed() || interrupted()) throw;
        use(launch, *Start(launch));
      }
    } catch (const Error& error) {
      if (writer_.failed()) throw;
      fail(launch, error.what());
    }
    starting.pop_front();
    if (interrupted()) return;
  }
}

void Replays::Write(LateStop stop) {
  const Held<schema::Operation> operation = tape_.operation(stop.operation);
  Draft<schema::Event> event;
  schema::Stop::Builder out = event->initStop();
  out.setOperationsBack(writer_.counts().operations - 1 - Number(stop.operation));
  book_.writer.Describe(std::move(stop.sighting),
                        operation->isLaunch()
                            ? tape_.definitions().kernel(operation->getLaunch().getKernel())
                            : schema::Kernel::Reader(),
                        out);
  book_.writer.AddMemory(stop.memory, tape_.StateBefore(stop.operation), out);
  writer_.Add(event->asReader());
  writer_.Flush();
}

void FinishHalts(HaltBook& book, Keeper& keeper, const std::filesystem::path& path) {
  const bool replays_breakpoints = !book.choices.live && !book.choices.breakpoints.empty();
  if (!replays_breakpoints && book.parents.empty() && book.host_stops.empty() && !book.fatal)
    return;
  TapeWriter& writer = keeper.writer();
  if (!std::filesystem::is_regular_file(path) || writer.counts().operations == 0) {
    book.fatal.reset();
    return;
  }
  writer.Flush();
  Replays replays(book, writer, path);
  // Keeping only the last launches renumbers them.
  const auto is_on_tape = [&](LateStop& stop) {
    const std::optional<OperationId> number = keeper.OnTape(stop.operation);
    if (number) stop.operation = *number;
    return number.has_value();
  };
  for (LateStop& stop : book.host_stops) {
    if (is_on_tape(stop)) replays.Write(std::move(stop));
  }
  if (book.fatal && !is_on_tape(*book.fatal)) book.fatal.reset();
  if (replays_breakpoints) ReplayBreakpoints(replays);
  book.memory.LetGo();
  ReplayParents(replays);
  if (!book.fatal) return;
  ExplainFatalStop(replays, *book.fatal);
  replays.Write(*book.fatal);
}

}  // namespace warptape::collector

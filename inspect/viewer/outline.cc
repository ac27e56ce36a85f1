#include "inspect/viewer/outline.h"

#include <algorithm>
#include <map>
#include <queue>
#include <unordered_map>

#include "formats/parallel.h"
#include "inspect/arguments.h"
#include "inspect/halt.h"
#include "inspect/operation_times.h"
#include "inspect/signature.h"

namespace warptape::viewer {
namespace {

constexpr std::size_t kMostRangesAround = 12;

OperationId OperationOf(const Outline::Halt& halt) { return halt.moment.operation; }

// Adding it to a number moves in that direction. Past the start, the number wraps.
std::uint64_t Stride(Direction direction) {
  return direction == Direction::kForward ? 1 : UINT64_MAX;
}

// A crash of the host hangs off the last operation, but comes after it.
bool EndsFatally(std::span<const Outline::Halt> halts) {
  return !halts.empty() && halts.back().kind != schema::Stop::Kind::BREAKPOINT;
}

std::string TransferName(const Definitions& definitions, schema::Operation::Reader operation) {
  if (operation.isMemset()) return "memset";
  if (!operation.isCopy()) return Describe(definitions, operation);
  const schema::Copy::Reader copy = operation.getCopy();
  if (copy.getFrom().getKind() == schema::Place::Kind::HOST) return "copy from host";
  return copy.getTo().getKind() == schema::Place::Kind::HOST ? "copy to host" : "copy on device";
}

class Loader {
 public:
  Loader(const Tape& tape, Outline& outline) : definitions_(tape.definitions()), out_(outline) {}

  void Take(const EventStream& events) {
    const schema::Event::Reader event = events.event();
    if (event.isOperation()) return AddOperation(event.getOperation());
    if (event.isStop()) return AddStop(event.getStop(), {events.operation_id(), events.stop_id()});
    if (event.isMark()) AddMark(event.getMark());
  }

 private:
  std::uint32_t ActivityNamed(std::string_view name, const std::string& short_name, bool launch) {
    const auto [entry, added] =
        activities_.try_emplace(FingerprintOf(AsBytes(name)), out_.activities.size());
    const OperationId now{out_.entries.size()};
    if (added) out_.activities.push_back({std::string(name), short_name, launch, now});
    return entry->second;
  }

  std::uint32_t ActivityOf(schema::Operation::Reader operation) {
    if (operation.getError() != 0) {
      return ActivityNamed("refused by the driver", "refused", false);
    }
    if (!operation.isLaunch()) {
      const std::string name = TransferName(definitions_, operation);
      return ActivityNamed(name, name, false);
    }
    const auto [kernel, added] = kernels_.try_emplace(operation.getLaunch().getKernel());
    if (added) {
      const Signature signature(definitions_.kernel(kernel->first));
      kernel->second = ActivityNamed(signature.name, signature.short_name, true);
    }
    return kernel->second;
  }

  void AddOperation(schema::Operation::Reader operation) {
    const auto [stream, added] = streams_.try_emplace(operation.getStream(), out_.streams.size());
    if (added) out_.streams.push_back(stream->first);
    const std::uint32_t activity = ActivityOf(operation);
    out_.entries.push_back(
        {.activity = activity,
         .stream = stream->second,
         .ordinal = static_cast<std::uint32_t>(++out_.activities[activity].count)});
  }

  void AddStop(schema::Stop::Reader stop, const Moment& moment) {
    if (!IsHalt(stop)) {
      out_.entries[Number(moment.operation)].stop = static_cast<std::uint32_t>(*moment.stop);
      return;
    }
    const schema::Halt::Reader halt = stop.getHalt();
    const schema::Frame::Reader frame =
        OwnFrame(StoppedFrames(definitions_, halt)).value_or(schema::Frame::Reader());
    out_.halts.push_back({.moment = moment,
                          .kind = stop.getKind(),
                          .location = std::string(AsText(halt.getLocation())),
                          .function = std::string(AsText(frame.getFunction())),
                          .file = std::string(AsText(frame.getFile())),
                          .line = frame.getLine()});
  }

  void AddMark(schema::Mark::Reader mark) {
    const auto now = static_cast<std::uint32_t>(out_.entries.size());
    if (!mark.isBegin()) {
      const auto open = open_.extract(mark.getRange());
      if (!open) return;
      Outline::Range& range = out_.ranges[open.mapped()];
      range.end = now;
      free_rows_.push(range.row);
      return;
    }
    const auto [name, added] =
        range_names_.try_emplace(std::string(AsText(mark.getBegin())), out_.range_names.size());
    if (added) out_.range_names.push_back(name->first);
    if (free_rows_.empty()) free_rows_.push(rows_++);
    const std::uint32_t row = free_rows_.top();
    free_rows_.pop();
    open_[mark.getRange()] = out_.ranges.size();
    out_.ranges.push_back({name->second, mark.getThread(), now, Outline::kNone, row});
  }

  const Definitions& definitions_;
  Outline& out_;
  std::unordered_map<Fingerprint, std::uint32_t> activities_;
  std::unordered_map<std::string, std::uint32_t> range_names_;
  std::map<std::uint32_t, std::uint32_t> kernels_;
  std::map<std::uint32_t, std::uint32_t> streams_;
  std::map<std::uint64_t, std::size_t> open_;
  std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> free_rows_;
  std::uint32_t rows_ = 0;
};

}  // namespace

Outline::Outline(const Tape& tape) {
  if (std::max(tape.counts().operations, tape.counts().stops) >= kNone) {
    throw Error(ErrorKind::kUsage, "{} holds too many operations", tape.name());
  }
  // A damaged index could claim any number.
  entries.reserve(std::min<std::uint64_t>(tape.counts().operations, 1 << 24));
  std::optional<OperationTimes> times;
  ParallelFor(2, 1, [&](std::size_t task) {
    if (task == 1) return static_cast<void>(times.emplace(tape));
    Loader loader(tape, *this);
    for (EventStream events(tape); events.Next();) loader.Take(events);
  });

  std::uint64_t now = 0;
  for (std::uint64_t operation = 0; Entry& entry : entries) {
    entry.start = now;
    if (const OperationTime* time = times->Find(OperationId{operation++})) {
      entry.start = time->start - times->origin();
      entry.duration = time->duration & INT64_MAX;
      entry.timed = 1;
    }
    now = entry.start + entry.duration;
    duration = std::max(duration, now);
    has_ordinary_stops_ |= entry.stop != kNone;
  }
  for (Range& range : ranges) {
    range.end = std::min(range.end, static_cast<std::uint32_t>(entries.size()));
  }
  std::erase_if(ranges, [](const Range& range) { return range.begin == range.end; });
  std::ranges::stable_sort(halts, {}, OperationOf);
  distortions = times->distortions();
  times.reset();
  for (std::uint32_t operation = 0; operation < entries.size(); ++operation) {
    if (!has_ordinary_stops_ || entries[operation].stop != kNone ||
        !HaltsIn(OperationId{operation}).empty()) {
      visited_.push_back(operation);
    }
  }
}

std::span<const Outline::Halt> Outline::HaltsIn(OperationId operation) const {
  return std::ranges::equal_range(halts, operation, {}, OperationOf);
}

const Outline::Halt* Outline::HaltAt(const Moment& moment) const {
  const std::span<const Halt> near = HaltsIn(moment.operation);
  const auto found = std::ranges::lower_bound(near, moment.stop, std::less<>(),
                                              [](const Halt& halt) { return halt.moment.stop; });
  return found != near.end() && found->moment == moment ? &*found : nullptr;
}

std::vector<std::string> Outline::RangesAround(OperationId operation, std::uint32_t thread) const {
  std::vector<std::string> names;
  auto range = std::ranges::upper_bound(ranges, Number(operation), {}, &Range::begin);
  while (range != ranges.begin() && names.size() < kMostRangesAround) {
    --range;
    if (Number(operation) < range->end && (range->thread == 0 || range->thread == thread)) {
      names.insert(names.begin(), range_names[range->name]);
    }
  }
  return names;
}

Moment Outline::EndOf(OperationId operation) const {
  const std::uint32_t stop = entries.at(Number(operation)).stop;
  if (stop != kNone) return {operation, StopId{stop}};
  const std::span<const Halt> near = HaltsIn(operation);
  return near.empty() ? Moment{operation} : near.back().moment;
}

std::vector<Moment> Outline::MomentsIn(OperationId operation) const {
  std::vector<Moment> moments;
  const std::span<const Halt> near = HaltsIn(operation);
  for (const Halt& halt : near) moments.push_back(halt.moment);
  const std::uint32_t stop = entries.at(Number(operation)).stop;
  if (stop != kNone) {
    moments.insert(moments.end() - (EndsFatally(near) ? 1 : 0), {operation, StopId{stop}});
  }
  if (moments.empty() && !has_ordinary_stops_) moments.push_back({operation});
  return moments;
}

std::optional<Moment> Outline::Seek(std::uint64_t operation, Direction direction) const {
  if (operation >= entries.size()) return {};
  if (direction == Direction::kForward) {
    const auto next = std::ranges::lower_bound(visited_, operation);
    if (next == visited_.end()) return {};
    return MomentsIn(OperationId{*next}).front();
  }
  const auto next = std::ranges::upper_bound(visited_, operation);
  if (next == visited_.begin()) return {};
  return MomentsIn(OperationId{next[-1]}).back();
}

std::optional<Moment> Outline::Step(const Moment& from, Direction direction) const {
  const std::vector<Moment> near = MomentsIn(from.operation);
  const auto here = static_cast<std::uint64_t>(std::ranges::find(near, from) - near.begin());
  if (here + Stride(direction) < near.size()) return near[here + Stride(direction)];
  return Seek(Number(from.operation) + Stride(direction), direction);
}

std::optional<Moment> Outline::Last(Direction direction) const {
  return direction == Direction::kForward ? Seek(entries.size() - 1, Direction::kBack)
                                          : Seek(0, Direction::kForward);
}

std::optional<Moment> Outline::NextHalt(const Moment& from, Direction direction) const {
  auto place = static_cast<std::uint64_t>(
      std::ranges::upper_bound(halts, from.operation, {}, OperationOf) - halts.begin());
  if (const Halt* here = HaltAt(from)) {
    place = static_cast<std::uint64_t>(here - halts.data()) + Stride(direction);
  } else {
    place -=
        (EndsFatally(HaltsIn(from.operation)) ? 1 : 0) + (direction == Direction::kBack ? 1 : 0);
  }
  return place < halts.size() ? std::optional(halts[place].moment) : std::nullopt;
}

std::optional<Moment> Outline::NextAlike(const Moment& from, Direction direction) const {
  const std::uint32_t activity = entries.at(Number(from.operation)).activity;
  for (std::uint64_t operation = Number(from.operation) + Stride(direction);
       operation < entries.size(); operation += Stride(direction)) {
    if (entries[operation].activity == activity) return EndOf(OperationId{operation});
  }
  return {};
}

}  // namespace warptape::viewer

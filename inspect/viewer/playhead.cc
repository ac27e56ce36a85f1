#include "inspect/viewer/playhead.h"

#include <algorithm>
#include <utility>

namespace warptape::viewer {
namespace {

// What is farther ahead, in operations or stops, or in bytes of events, takes a jump.
constexpr std::uint64_t kNear = 256;
constexpr std::uint64_t kNearBytes = std::uint64_t{4} << 20;
constexpr std::uint64_t kMostBytesKept = 2 * kNearBytes;

void Free(DeviceState& state, std::uint32_t buffer) {
  Draft<schema::Event> event;
  event->setFree(buffer);
  state.Apply(event->asReader());
}

}  // namespace

bool Playhead::IsAt(const Moment& moment) const {
  return moment_ && (moment.stop ? moment_->stop == moment.stop : moment_ == moment);
}

void Playhead::MoveTo(const Moment& moment) {
  OperationId operation = moment.operation;
  Held<schema::Stop> stop;
  if (moment.stop) {
    const EventStream events = tape_->EventsAt(*moment.stop);
    operation = events.operation_id();
    stop = events.held().Part(events.event().getStop());
  }
  const Held<schema::Operation> record = tape_->operation(operation);
  const bool ordinary = moment.stop && !IsHalt(*stop);
  const Mark mark = ordinary ? Mark{&Counts::stops, Number(*moment.stop)}
                             : Mark{&Counts::operations, Number(operation)};
  // Damage may leave the state half changed, so it is trusted only after a move that ended.
  std::optional<std::size_t> place;
  if (std::exchange(moment_, std::nullopt)) {
    Revert(std::exchange(halt_, {}));
    place = Find(mark, kNearBytes);
  }
  Wind((place ? *place : Jump(mark, operation)) + (ordinary ? 1 : 0));
  halt_ = ordinary ? Undo() : UndoOf(*stop);
  if (!ordinary) view_.state.ApplyChanges(*stop);
  Trim();
  view_.id = moment.stop.value_or(StopId{});
  view_.stop = stop;
  view_.operation_id = operation;
  view_.operation = record;
  moment_ = {operation, moment.stop};
}

std::optional<std::size_t> Playhead::Find(Mark mark, std::uint64_t most_bytes) {
  const auto is_before = [&](const Entry& entry) {
    return entry.counts.*mark.field <= mark.number;
  };
  const bool bounded = most_bytes != UINT64_MAX;
  if (bounded && mark.number > window_.back().counts.*mark.field + kNear) return {};
  for (const std::uint64_t start = bytes_; is_before(window_.back()); Read()) {
    if (bytes_ - start > most_bytes || !events_->Next()) return {};
  }
  const auto found = std::ranges::partition_point(window_, is_before);
  const bool is_it =
      found->counts.*mark.field == mark.number + 1 &&
      (mark.field == &Counts::stops ? found->event->isStop() : found->event->isOperation());
  return is_it ? std::optional<std::size_t>(found - window_.begin()) : std::nullopt;
}

std::size_t Playhead::Jump(Mark mark, OperationId operation) {
  ++jumps_;
  view_.state = {};
  // The run-up lets the next steps go back. It is shorter where stops are large.
  for (const std::uint64_t run_up : {kNear / 2, kNear / 32, std::uint64_t{0}}) {
    const OperationId start{Number(operation) - std::min(Number(operation), run_up)};
    window_.clear();
    applied_ = bytes_ = 0;
    events_ = tape_->EventsAt(start);
    Read();
    if (const auto place = Find(mark, run_up == 0 ? UINT64_MAX : kNearBytes)) {
      view_.state = tape_->StateBefore(start);
      return *place;
    }
  }
  throw Error(ErrorKind::kDamaged, "{} is damaged: a stop has no operation", tape_->name());
}

void Playhead::Read() {
  const std::uint64_t bytes =
      sizeof(Entry) + (events_->event().totalSize().wordCount * sizeof(capnp::word));
  window_.push_back({.event = events_->held(), .counts = events_->counts(), .bytes = bytes});
  bytes_ += bytes;
}

void Playhead::Wind(std::size_t applied) {
  DeviceState& state = view_.state;
  for (; applied_ < applied; ++applied_) {
    Entry& entry = window_[applied_];
    const schema::Event::Reader event = *entry.event;
    if (event.isStop() && !IsHalt(event.getStop())) entry.undo = UndoOf(event.getStop());
    const BufferState* freed = event.isFree() ? state.Find(BufferId{event.getFree()}) : nullptr;
    if (freed != nullptr) {
      entry.undo.buffers = {*freed};
      // The event is small, but what takes it back need not be.
      const std::uint64_t bytes = sizeof(Entry) + (2 * freed->baseline().size_bytes());
      bytes_ += bytes - std::exchange(entry.bytes, bytes);
    }
    if (!event.isOperation()) state.Apply(event);
  }
  while (applied_ > applied) {
    Entry& entry = window_[--applied_];
    if (entry.event->isAllocate()) Free(state, entry.event->getAllocate().getId());
    Revert(std::exchange(entry.undo, {}));
  }
}

// What the stop names wrongly is left for DeviceState to refuse.
Playhead::Undo Playhead::UndoOf(schema::Stop::Reader stop) const {
  Undo undo;
  for (const schema::Change::Reader change : stop.getChanges()) {
    const BufferState* buffer = view_.state.Find(BufferId{change.getBuffer()});
    if (buffer == nullptr || change.getChunk() >= buffer->current.size()) continue;
    undo.chunks.push_back({buffer->id, change.getChunk(), buffer->current[change.getChunk()]});
  }
  if (!IsHalt(stop)) return undo;
  for (const std::uint32_t id : stop.getUnread()) {
    if (const BufferState* buffer = view_.state.Find(BufferId{id})) undo.buffers.push_back(*buffer);
  }
  return undo;
}

void Playhead::Revert(Undo undo) {
  DeviceState& state = view_.state;
  for (const BufferState& buffer : undo.buffers) {
    if (state.Find(buffer.id) != nullptr) Free(state, Number(buffer.id));
    Draft<schema::Event> event;
    event->setAllocate(*buffer.allocation);
    event->getAllocate().setCurrent(AsData(buffer.current));
    state.Apply(event->asReader());
  }
  if (undo.chunks.empty()) return;
  Draft<schema::Stop> stop;
  WriteChanges(undo.chunks, *stop);
  state.ApplyChanges(stop->asReader());
}

// The last stop and its operation stay, since the page asks what that stop changed.
void Playhead::Trim() {
  for (; bytes_ > kMostBytesKept && applied_ > 2; --applied_) {
    bytes_ -= window_.front().bytes;
    window_.pop_front();
  }
}

}  // namespace warptape::viewer

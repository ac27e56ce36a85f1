#include "recorder/collector/window.h"

#include <algorithm>
#include <utility>

namespace warptape::collector {
namespace {

// An entry, its allocation and its operation's timing.
constexpr std::size_t kEntryOverhead = 192;
// A program can make views without end, and can leave ranges open.
constexpr std::size_t kMostRemembered = std::size_t{1} << 15;

bool IsRealLaunch(schema::Event::Reader event) {
  return event.getOperation().isLaunch() && event.getOperation().getError() == 0;
}

}  // namespace

void Window::Add(schema::Event::Reader event, bool awaits_stop) {
  Entry entry{.event = Event(event), .awaits_stop = awaits_stop};
  if (event.isOperation()) {
    entry.operation = operations_++;
    entry.counts = !limits_.has_stops && IsRealLaunch(event);
    if (awaits_stop) awaiting_.emplace(entry.operation, entry.event);
  } else if (event.isStop()) {
    ++stops_;
    entry.operation = operations_ - 1 - event.getStop().getOperationsBack();
    if (!IsHalt(event.getStop())) {
      const auto operation = awaiting_.extract(entry.operation);
      entry.counts = operation && IsRealLaunch(*operation.mapped());
    }
  }
  if (entry.counts) ++launches_;
  memory_ += entry.event.size() + kEntryOverhead;
  entries_.push_back(std::move(entry));
  while (launches_ > limits_.launches || (memory_ > limits_.memory && entries_.size() > 1)) {
    DropOldest();
  }
}

void Window::Add(schema::Timing::Reader timing) {
  if (Renumbered(OperationId{timing.getOperation()})) {
    timings_.emplace(timing.getOperation(), timing);
  }
}

bool Window::Halve() {
  if (stops_ <= 1) return false;
  for (const std::uint64_t kept = (stops_ + 1) / 2; stops_ > kept;) DropOldest();
  return true;
}

std::optional<schema::Operation::Reader> Window::OperationOf(schema::Stop::Reader stop) const {
  const auto found = awaiting_.find(operations_ - 1 - stop.getOperationsBack());
  if (found == awaiting_.end()) return {};
  return (*found->second).getOperation();
}

void Window::ForEachChunk(const ChunkVisitor& visit) const {
  for (const auto& [id, buffer] : base_.buffers()) {
    for (const Fingerprint& chunk : buffer.current) visit(chunk);
  }
  for (const Entry& entry : entries_) {
    const schema::Event::Reader event = *entry.event;
    if (event.isAllocate()) {
      for (const Fingerprint& chunk : AsFingerprints(event.getAllocate().getBaseline())) {
        visit(chunk);
      }
    } else if (event.isStop()) {
      for (const schema::Change::Reader change : event.getStop().getChanges()) {
        visit({.low = change.getLow(), .high = change.getHigh()});
      }
    }
  }
}

void Window::WriteTo(TapeWriter& writer) const {
  WriteBase(writer);
  for (const Entry& entry : entries_) {
    if ((*entry.event).isStop()) {
      WriteStop(entry, writer);
    } else {
      writer.Add(*entry.event);
    }
  }
  for (const auto& [operation, original] : timings_) {
    Draft<schema::Timing> timing(*original);
    timing->setOperation(Number(Renumbered(OperationId{operation}).value()));
    writer.Add(timing->asReader());
  }
}

std::optional<OperationId> Window::Renumbered(OperationId id) const {
  if (Number(id) >= operations_) return {};
  if (Number(id) >= before_.operations) {
    return OperationId{running_.size() + Number(id) - before_.operations};
  }
  const auto found = running_.find(Number(id));
  if (found == running_.end()) return {};
  return OperationId{static_cast<std::uint64_t>(std::distance(running_.begin(), found))};
}

void Window::DropOldest() {
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  const schema::Event::Reader event = *entry.event;
  dropped_any_ = true;
  memory_ -= entry.event.size() + kEntryOverhead;
  if (entry.counts) --launches_;
  if (event.isStop()) --stops_;
  base_.Apply(event);
  before_.Add(event);
  if (event.isOperation() && entry.awaits_stop) {
    running_.emplace(entry.operation, std::move(entry.event));
  } else if (event.isOperation() || (event.isStop() && !IsHalt(event.getStop()))) {
    running_.erase(entry.operation);
    timings_.erase(entry.operation);
  } else {
    Remember(std::move(entry.event));
  }
}

void Window::Remember(Event event) {
  if ((*event).isMark()) {
    const schema::Mark::Reader mark = (*event).getMark();
    const std::pair key(mark.getThread(), mark.getRange());
    ranges_.erase(key);
    if (mark.isBegin() && ranges_.size() < kMostRemembered) ranges_.emplace(key, std::move(event));
  } else if ((*event).isView()) {
    const ByteView value = AsBytes((*event).getView().getValue());
    if (views_.size() >= kMostRemembered) older_views_ = std::exchange(views_, {});
    views_.insert_or_assign(Bytes(value.begin(), value.end()), std::move(event));
  }
}

void Window::WriteBase(TapeWriter& writer) const {
  for (const auto& [id, buffer] : base_.buffers()) {
    Draft<schema::Event> event;
    event->setAllocate(*buffer.allocation);
    if (!buffer.written.ranges().empty() ||
        !std::ranges::equal(buffer.current, buffer.baseline())) {
      event->getAllocate().setBaseline(AsData(buffer.current));
      event->getAllocate().setInitialised(true);
    }
    writer.Add(event->asReader());
  }
  const auto write = [&](const auto& events) {
    for (const auto& [key, event] : events) writer.Add(*event);
  };
  write(older_views_);
  write(views_);
  write(ranges_);
  write(running_);
}

void Window::WriteStop(const Entry& entry, TapeWriter& writer) const {
  // Only a halt can outlast its operation.
  const std::optional<OperationId> operation = Renumbered(OperationId{entry.operation});
  if (!operation) return;
  Draft<schema::Event> event(*entry.event);
  schema::Stop::Builder stop = event->getStop();
  stop.setOperationsBack(writer.counts().operations - 1 - Number(*operation));
  if (stop.hasOverlapped()) {
    // One that was dropped had its own stop before the base, and so made none of these changes.
    std::vector<std::uint64_t> overlapped;
    for (const std::uint64_t other : stop.getOverlapped()) {
      if (const auto kept = Renumbered(OperationId{other})) overlapped.push_back(Number(*kept));
    }
    stop.setOverlapped(kj::arrayPtr<const std::uint64_t>(overlapped.data(), overlapped.size()));
  }
  writer.Add(event->asReader());
}

}  // namespace warptape::collector

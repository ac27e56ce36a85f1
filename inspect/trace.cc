#include "inspect/trace.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "formats/dim3.h"
#include "inspect/arguments.h"
#include "inspect/operation_times.h"

namespace warptape {
namespace {

using Slices = std::vector<Trace::Slice>;

// Adds `slices` as one track, or as several where they overlap.
void AddTracks(const std::string& name, Slices slices, bool may_nest, Trace& trace) {
  std::ranges::stable_sort(slices, [](const Trace::Slice& a, const Trace::Slice& b) {
    return std::pair(a.start, b.end) < std::pair(b.start, a.end);
  });
  const std::size_t first_track = trace.tracks.size();
  // For each track, the ends of its slices that are still open.
  std::vector<std::vector<std::uint64_t>> lanes;
  for (const Trace::Slice& slice : slices) {
    std::size_t lane = 0;
    for (; lane < lanes.size(); ++lane) {
      std::vector<std::uint64_t>& ends = lanes[lane];
      while (!ends.empty() && ends.back() <= slice.start) ends.pop_back();
      if (ends.empty() || (may_nest && slice.end <= ends.back())) break;
    }
    if (lane == lanes.size()) {
      lanes.emplace_back();
      trace.tracks.push_back({.name = lane == 0 ? name : fmt::format("{} ({})", name, lane + 1)});
    }
    lanes[lane].push_back(slice.end);
    trace.tracks[first_track + lane].slices.push_back(slice);
  }
}

class Tracer {
 public:
  explicit Tracer(const Tape& tape) : tape_(tape), times_(tape) {}

  void Take(const EventStream& events) {
    const schema::Event::Reader event = events.event();
    if (event.isOperation()) AddOperation(event.getOperation(), events.operation_id());
    if (event.isStop()) AddStop(event.getStop(), events.stop_id(), events.operation_id());
    if (event.isMark()) AddMark(event.getMark());
    if (event.isAllocate()) {
      live_bytes_ += sizes_[event.getAllocate().getId()] = event.getAllocate().getSize();
    }
    if (event.isFree()) live_bytes_ -= sizes_[event.getFree()];
  }

  Trace Finish() && {
    if (streams_.empty()) throw NoTimings();
    while (!open_.empty()) CloseRange(open_.begin()->first);
    std::map<std::uint32_t, Slices> by_thread;
    for (const auto& [number, range] : closed_) by_thread[range.thread].push_back(range.slice);
    for (auto& [thread, ranges] : by_thread) {
      AddTracks(thread == 0 ? "NVTX" : fmt::format("NVTX, thread {}", thread), std::move(ranges),
                /*may_nest=*/true, trace_);
    }
    for (auto& [stream, slices] : streams_) {
      AddTracks(fmt::format("stream {}", stream), std::move(slices), /*may_nest=*/false, trace_);
    }
    trace_.distortions = times_.distortions();
    return std::move(trace_);
  }

 private:
  struct OpenRange {
    std::uint32_t thread = 0;
    Trace::Slice slice;
  };

  struct Place {
    OperationId operation{};
    Slices* stream = nullptr;
    std::size_t index = 0;
  };

  [[nodiscard]] Error NoTimings() const {
    const auto& gaps = tape_.definitions().gaps;
    const auto gap = std::ranges::find(gaps, schema::Gap::Subject::TIMING, &Gap::subject);
    return {ErrorKind::kUsage, "{} has no timings{}", tape_.name(),
            gap == gaps.end() ? "" : ": " + gap->reason};
  }

  std::uint32_t Intern(const std::string& name) {
    const auto [entry, added] = names_.try_emplace(name, trace_.names.size());
    if (added) trace_.names.push_back(name);
    return entry->second;
  }

  // A kernel's name can run to kilobytes, so it is looked up once.
  std::uint32_t NameOf(schema::Operation::Reader operation) {
    if (!operation.isLaunch()) return Intern(Describe(tape_.definitions(), operation));
    const auto [entry, added] = kernels_.try_emplace(operation.getLaunch().getKernel());
    if (added) entry->second = Intern(Describe(tape_.definitions(), operation));
    return entry->second;
  }

  void AddOperation(schema::Operation::Reader operation, OperationId id) {
    const OperationTime* time = times_.Find(id);
    if (time == nullptr) {
      if (operation.isLaunch() && operation.getError() == 0) ++trace_.untimed;
      return;
    }
    const std::uint64_t start = time->start - times_.origin();
    Trace::Slice slice{.start = start,
                       .end = start + time->duration,
                       .kind = KindOf(operation),
                       .name = NameOf(operation),
                       .operation = id};
    if (operation.isLaunch()) {
      slice.grid = ToArray(operation.getLaunch().getGrid());
      slice.block = ToArray(operation.getLaunch().getBlock());
    }
    for (auto& [number, range] : open_) {
      if (range.thread != 0 && range.thread != operation.getThread()) continue;
      range.slice.start = std::min(range.slice.start, slice.start);
      range.slice.end = std::max(range.slice.end, slice.end);
    }
    if (trace_.memory.empty() || trace_.memory.back().live_bytes != live_bytes_) {
      const std::uint64_t last = trace_.memory.empty() ? 0 : trace_.memory.back().time;
      trace_.memory.push_back({std::max(start, last), live_bytes_});
    }
    Slices& stream = streams_[operation.getStream()];
    places_.push_back({id, &stream, stream.size()});
    stream.push_back(slice);
    reached_ = std::max(reached_, slice.end);
  }

  void AddStop(schema::Stop::Reader stop, StopId id, OperationId operation) {
    const OperationTime* time = times_.Find(operation);
    if (IsHalt(stop)) {
      // A launch that faulted or hung never got a time.
      trace_.halts.push_back({time != nullptr ? time->start - times_.origin() : reached_, id,
                              stop.getKind(), std::string(AsText(stop.getHalt().getLocation()))});
      return;
    }
    const auto found = std::ranges::lower_bound(places_, operation, {}, &Place::operation);
    if (found != places_.end() && found->operation == operation) {
      (*found->stream)[found->index].stop = id;
    }
  }

  void AddMark(schema::Mark::Reader mark) {
    if (!mark.isBegin()) return CloseRange(mark.getRange());
    open_[mark.getRange()] = {mark.getThread(),
                              {.start = UINT64_MAX,
                               .kind = "range",
                               .name = Intern(std::string(AsText(mark.getBegin())))}};
  }

  void CloseRange(std::uint64_t number) {
    const auto range = open_.extract(number);
    if (range.empty() || range.mapped().slice.start == UINT64_MAX) return;
    closed_.emplace(number, range.mapped());
  }

  const Tape& tape_;
  const OperationTimes times_;
  Trace trace_;
  std::unordered_map<std::string, std::uint32_t> names_;
  std::unordered_map<std::uint32_t, std::uint32_t> kernels_;
  std::unordered_map<std::uint32_t, std::uint64_t> sizes_;
  std::uint64_t live_bytes_ = 0;
  std::uint64_t reached_ = 0;
  std::map<std::uint32_t, Slices> streams_;
  std::vector<Place> places_;
  // Ranges are numbered in the order of their beginning, so the outer of two comes first.
  std::map<std::uint64_t, OpenRange> open_;
  std::map<std::uint64_t, OpenRange> closed_;
};

}  // namespace

Trace TraceOf(const Tape& tape) {
  Tracer tracer(tape);
  for (EventStream events(tape); events.Next();) tracer.Take(events);
  return std::move(tracer).Finish();
}

}  // namespace warptape

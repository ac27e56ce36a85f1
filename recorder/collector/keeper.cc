#include "recorder/collector/keeper.h"

#include <algorithm>
#include <utility>

#include "formats/missing_bytes.h"
#include "recorder/choices.h"

namespace warptape::collector {

Keeper::Keeper(TapeWriter& writer, SizeBudget& budget, Keeping keeping)
    : writer_(writer), budget_(budget), keeping_(std::move(keeping)) {
  if (holds_events()) OpenWindow(keeping_.last);
}

void Keeper::Add(schema::Event::Reader event, bool awaits_stop) {
  if (window_ && !ended_) Hold(event, awaits_stop);
  if (!holds_events()) return writer_.Add(event);
  state_.Apply(event);
  counts_.Add(event);
}

void Keeper::Add(schema::Timing::Reader timing) {
  if (!holds_events()) return writer_.Add(timing);
  window_->Add(timing);
}

void Keeper::Tend(ChunkQueue& chunks, const InFlight& in_flight) {
  if (chunks.bytes() >= next_flush_) {
    next_flush_ = chunks.bytes() + keeping_.flush_bytes;
    writer_.Flush();
  }
  if (!window_ && chunks.bytes() >= next_charge_) {
    // Asking the writer for its size means waiting for the disk, so that is done seldom.
    next_charge_ = chunks.bytes() + std::min(budget_.limit / 64, std::uint64_t{64} << 20) + 1;
    if (IsOverBudget() && keeping_.level == schema::Level::FULL) OpenWindow(kDefaultKeepLast);
  }
  if (!scratch_) return;
  chunks.DivertTo(*scratch_);
  if (scratch_->chunks() >= next_collection_) Collect(in_flight);
}

void Keeper::Close(WorkerPool& workers) {
  if (std::exchange(closed_, true)) return;
  if (scratch_) {
    Collect([](const ChunkVisitor&) {});
    scratch_->MoveTo(writer_, workers);
  }
  if (window_) AddGaps();
  if (holds_events()) window_->WriteTo(writer_);
  scratch_.reset();
  std::ignore = IsOverBudget();  // Other tapes may still be growing.
}

std::optional<OperationId> Keeper::OnTape(OperationId id) const {
  return holds_events() ? window_->Renumbered(id) : id;
}

void Keeper::OpenWindow(std::uint64_t launches) {
  if (keeping_.level == schema::Level::FULL) scratch_.emplace(keeping_.folder, keeping_.spare_disk);
  opened_at_ = counts();
  window_.emplace(Window::Limits{.launches = launches,
                                 .has_stops = keeping_.level != schema::Level::TRACE,
                                 .memory = keeping_.window_memory},
                  state(), counts());
  for (const auto& [id, buffer] : state().buffers()) live_ += buffer.size;
  most_live_ = live_;
}

void Keeper::Hold(schema::Event::Reader event, bool awaits_stop) {
  if (event.isAllocate()) most_live_ = std::max(most_live_, live_ += event.getAllocate().getSize());
  if (event.isFree()) {
    if (const BufferState* freed = state().Find(BufferId{event.getFree()})) live_ -= freed->size;
  }
  if (is_last && holds_events() && event.isStop() &&
      event.getStop().getKind() == schema::Stop::Kind::LAUNCH) {
    const auto operation = window_->OperationOf(event.getStop());
    ended_ = operation && is_last(*operation, event.getStop());
  }
  window_->Add(event, awaits_stop);
}

bool Keeper::IsOverBudget() {
  const std::uint64_t size = writer_.size();
  return (budget_.used += size - std::exchange(charged_, size)) >= budget_.limit;
}

void Keeper::Collect(const InFlight& in_flight) {
  // However low the limit, there is room for the state and for two stops that change all of it.
  const std::uint64_t allowance = std::max(budget_.limit, 3 * most_live_);
  std::size_t named = 0;
  for (bool again = true; again;) {
    std::uint64_t needed = 0;
    named = 0;
    window_->ForEachChunk([&](const Fingerprint& chunk) {
      needed += scratch_->Mark(chunk);
      ++named;
    });
    in_flight([&](const Fingerprint& chunk) { scratch_->Mark(chunk); });
    scratch_->FreeUnmarked();
    again = needed > allowance && window_->Halve();
  }
  // The work of a collection is thus a fixed share of that of storing the chunks between two.
  const std::size_t kept = scratch_->chunks();
  next_collection_ = kept + std::max({std::size_t{256}, kept / 4, named / 64});
}

void Keeper::AddGaps() {
  const auto add = [&](const std::string& reason) {
    writer_.AddGap(schema::Gap::Subject::STATE, reason, OperationId{opened_at_.operations});
  };
  if (scratch_ && scratch_->overflowed()) {
    add(fmt::format("{}: the disk had no room for their bytes", kMissingBytes));
  }
  if (!window_->dropped_any()) return;
  const Counts& before = window_->before();
  if (holds_events()) {
    add(fmt::format("only the last launches were kept: {} launches and {} stops came before them",
                    before.launches, before.stops));
  } else {
    add(
        fmt::format("{}: the recording reached its size limit of {} bytes at stop {}, and only "
                    "the stops before that and from {} on are sure to have their bytes",
                    kMissingBytes, budget_.limit, opened_at_.stops, before.stops));
  }
}

}  // namespace warptape::collector

#include "formats/tape.h"

#include <algorithm>
#include <utility>

#include "formats/archive_layout.h"
#include "formats/input_limits.h"
#include "formats/missing_bytes.h"

namespace warptape {
namespace {

Error IndexMismatch(const Tape& tape) {
  return {ErrorKind::kDamaged, "{} is damaged: its index and timeline disagree", tape.name()};
}

// Null for a damaged one too, since the timeline before it says the same.
std::shared_ptr<const Records> IntactKeyFrame(const File& file,
                                              std::optional<std::uint64_t> offset) {
  try {
    return offset ? ReadRecordsFrame(file, *offset, FrameKind::kKeyFrame) : nullptr;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    return nullptr;
  }
}

}  // namespace

struct Tape::Found {
  EventStream events;
  DeviceState state;
};

Tape::Tape(const std::filesystem::path& path, Salvage salvage)
    : salvage_(std::move(salvage)), file_(File::Open(LocateTape(path))), index_(IndexOf(file_)) {
  const std::size_t defined = LoadDefinitions();
  std::optional<std::string> flaw = index_.flaw;
  const auto end_early = [&] {
    flaw = fmt::format("{} is damaged, so its timeline is read only up to operation {}", name(),
                       counts_.operations);
  };
  std::optional<std::uint64_t> key_frame;
  Bytes payload;
  for (const Section& section :
       std::span(index_.sections)
           .first(salvage_.end_at_damage ? defined : index_.sections.size())) {
    if (section.kind == FrameKind::kKeyFrame) key_frame = section.offset;
    if (section.kind != FrameKind::kTimeline) continue;
    try {
      if (salvage_.end_at_damage) ReadFrame(file_, section.offset, section.kind, payload);
    } catch (const Error& error) {
      PassOver(error);
      end_early();
      break;
    }
    limit::kRecords.Check(section.counts.stops + section.counts.operations, name());
    batches_.push_back(
        {.offset = section.offset, .before = counts_, .key_frame = std::exchange(key_frame, {})});
    counts_ += section.counts;
  }
  // Without an index, nothing after a damaged stretch of the timeline can be numbered.
  if (salvage_.tell && index_.flaw && index_.flaw->starts_with(name() + " is damaged")) {
    salvage_.tell(*index_.flaw);
    end_early();
  }
  limit::kOperations.Check(std::max(counts_.operations, counts_.stops), name());
  // The ending may have been among the definitions that are lost, and those have a gap already.
  const bool all_defined = defined == index_.sections.size();
  if (!flaw && all_defined && !definitions_.ending)
    flaw = "the recording ended before the program did";
  if (flaw) definitions_.gaps.push_back({.reason = *flaw, .from = OperationId{counts_.operations}});
  complete_ = !flaw && all_defined;
}

std::size_t Tape::LoadDefinitions() {
  const std::vector<Section>& sections = index_.sections;
  std::uint64_t size = 0;
  for (const Section& section : sections) {
    try {
      if (section.kind == FrameKind::kDefinitions) size += SizeOfRecords(file_, section);
    } catch (const Error& error) {
      PassOver(error);
    }
    limit::kDefinitions.Check(size, name());
  }
  std::size_t defined = sections.size();
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (sections[i].kind != FrameKind::kDefinitions) continue;
    try {
      definitions_.Add(ReadRecordsFrame(file_, sections[i].offset, sections[i].kind));
    } catch (const Error& error) {
      PassOver(error);
      definitions_.AddLoss(fmt::format(
          "{} is damaged, and has lost some of what it knew of the run and its kernels", name()));
      defined = std::min(defined, i);
    }
  }
  return defined;
}

void Tape::PassOver(const Error& error) const {
  // A bad stretch of disk can hold thousands of chunks.
  constexpr std::size_t kMostTold = 8;
  if (error.kind() != ErrorKind::kDamaged || !salvage_.tell) throw Error(error);
  const std::scoped_lock lock(told_mutex_);
  if (told_.size() < kMostTold && told_.insert(error.what()).second) salvage_.tell(error.what());
}

StopView Tape::At(StopId id) const {
  Found found = Seek(&Counts::stops, Number(id));
  const Held<schema::Event> event = found.events.held();
  const OperationId operation_id = found.events.operation_id();
  StopView view{
      .id = id,
      .stop = event.Part(event->getStop()),
      .operation_id = operation_id,
      .operation = operation(operation_id),
      .state = IsHalt(event->getStop()) ? StateBefore(operation_id) : std::move(found.state)};
  view.state.ApplyChanges(*view.stop);
  return view;
}

Held<schema::Operation> Tape::operation(OperationId id) const {
  const EventStream events = EventsAt(id);
  return events.held().Part(events.event().getOperation());
}

EventStream Tape::EventsAt(OperationId id) const {
  return EventsAt(&Counts::operations, Number(id));
}

EventStream Tape::EventsAt(StopId id) const { return EventsAt(&Counts::stops, Number(id)); }

DeviceState Tape::StateBefore(OperationId id) const {
  return Seek(&Counts::operations, Number(id)).state;
}

std::optional<Gap> Tape::ReadChunk(const Fingerprint& fingerprint, std::span<std::byte> out) const {
  try {
    if (chunks_.Read(fingerprint, out)) return {};
  } catch (const Error& error) {
    PassOver(error);
    return Gap{.reason = error.what()};
  }
  if (lender_ != nullptr) return lender_->ReadChunk(fingerprint, out);
  if (definitions_.run.getLevel() >= schema::Level::FULL) {
    // A walk files each chunk under its first bytes unchecked, so damage there hides the chunk.
    const auto excuses = [](const Gap& gap) { return gap.reason.starts_with(kMissingBytes); };
    if (salvage_.tell && !index_.chunks.empty() &&
        std::ranges::none_of(definitions_.gaps, excuses)) {
      PassOver({ErrorKind::kDamaged, "{} is damaged: a chunk has lost its name", name()});
    }
    return Gap{.reason = fmt::format("{} lacks the bytes of a chunk that it names", name())};
  }
  return Gap{.reason =
                 fmt::format("{} holds no memory contents. Record with --level full.", name())};
}

std::optional<Gap> Tape::Read(const BufferState& buffer, std::uint64_t offset,
                              std::span<std::byte> out) const {
  if (offset > buffer.size || out.size() > buffer.size - offset) {
    throw Error(ErrorKind::kUsage, "buffer {} has only {} bytes", Number(buffer.id), buffer.size);
  }
  if (buffer.current.empty() && !out.empty()) {
    return Gap{.reason = fmt::format("the contents of buffer {} were not recorded at this stop",
                                     Number(buffer.id))};
  }
  return ReadRange(buffer.current, buffer.size, offset, out);
}

std::optional<Gap> Tape::Read(schema::Blob::Reader blob, Bytes& out) const {
  const std::span<const Fingerprint> chunks = AsFingerprints(blob.getChunks());
  limit::kStoredFile.Check(blob.getSize(), name());
  if (chunks.size() != ChunkCount(blob.getSize())) {
    throw Error(ErrorKind::kDamaged, "{} is damaged: a stored file has the wrong size", name());
  }
  out.resize(blob.getSize());
  return ReadRange(chunks, out.size(), 0, out);
}

void Tape::ForEachTiming(const std::function<void(schema::Timing::Reader)>& visit) const {
  for (const Section& section : index_.sections) {
    if (section.kind != FrameKind::kTimings) continue;
    std::shared_ptr<const Records> records;
    try {
      records = ReadRecordsFrame(file_, section.offset, section.kind);
    } catch (const Error& error) {
      PassOver(error);
      continue;
    }
    for (std::size_t i = 0; i < records->size(); ++i) visit(records->Get<schema::Timing>(i));
  }
}

std::size_t Tape::BatchWith(std::uint64_t Counts::* field, std::uint64_t number) const {
  const std::string_view noun = field == &Counts::stops ? "stop" : "operation";
  if (counts_.*field == 0) throw Error(ErrorKind::kUsage, "{} has no {}s", name(), noun);
  if (number >= counts_.*field) {
    throw Error(ErrorKind::kUsage, "{} has no {} {}; its last is {}", name(), noun, number,
                (counts_.*field) - 1);
  }
  const auto after = std::ranges::upper_bound(
      batches_, number, {}, [field](const Batch& batch) { return batch.before.*field; });
  return static_cast<std::size_t>(after - batches_.begin()) - 1;
}

EventStream Tape::EventsAt(std::uint64_t Counts::* field, std::uint64_t number) const {
  for (EventStream events(*this, BatchWith(field, number)); events.Next();) {
    if (events.counts().*field > number) return events;
  }
  throw IndexMismatch(*this);
}

Tape::Found Tape::Seek(std::uint64_t Counts::* field, std::uint64_t number) const try {
  std::size_t batch = BatchWith(field, number);
  std::shared_ptr<const Records> key_frame = IntactKeyFrame(file_, batches_[batch].key_frame);
  while (batch > 0 && !key_frame) key_frame = IntactKeyFrame(file_, batches_[--batch].key_frame);
  Found found{.events = EventStream(*this, batch), .state = {}};
  for (std::size_t i = 0; key_frame && i < key_frame->size(); ++i) {
    found.state.Apply(key_frame->Get<schema::Event>(i));
  }
  key_frame.reset();
  while (found.events.Next()) {
    if (found.events.counts().*field > number) return found;
    found.state.Apply(found.events.event());
  }
  throw IndexMismatch(*this);
} catch (const Error& error) {
  throw error.In(name());
}

std::optional<Gap> Tape::ReadRange(std::span<const Fingerprint> chunks, std::uint64_t size,
                                   std::uint64_t offset, std::span<std::byte> out) const {
  Bytes partial;
  while (!out.empty()) {
    const std::uint64_t index = offset / kChunkSize;
    const std::size_t skip = offset % kChunkSize;
    const std::size_t length = ChunkLength(size, index);
    const std::size_t count = std::min(out.size(), length - skip);
    partial.resize(count == length ? 0 : length);
    if (auto gap = ReadChunk(chunks[index], partial.empty() ? out.first(count) : partial)) {
      return gap;
    }
    if (!partial.empty()) std::ranges::copy(ByteView(partial).subspan(skip, count), out.begin());
    offset += count;
    out = out.subspan(count);
  }
  return {};
}

EventStream::EventStream(const Tape& tape, std::size_t batch) : tape_(&tape), next_batch_(batch) {
  if (batch < tape.batches_.size()) counts_ = tape.batches_[batch].before;
}

bool EventStream::Advance(bool pass_over_damage) {
  const std::vector<Tape::Batch>& batches = tape_->batches_;
  const auto counts_before = [&](std::size_t batch) {
    return batch == batches.size() ? tape_->counts_ : batches[batch].before;
  };
  while (!records_ || next_record_ == records_->size()) {
    if (counts_ != counts_before(next_batch_)) throw IndexMismatch(*tape_);
    if (next_batch_ == batches.size()) return false;
    records_.reset();
    next_record_ = 0;
    try {
      records_ = ReadRecordsFrame(tape_->file_, batches[next_batch_].offset, FrameKind::kTimeline);
    } catch (const Error& error) {
      if (!pass_over_damage) throw;
      tape_->PassOver(error);
      ++frames_lost_;
      counts_ = counts_before(next_batch_ + 1);
    }
    ++next_batch_;
  }
  event_ = records_->Get<schema::Event>(next_record_++);
  counts_.Add(event_);
  // Readers size their tables by the index.
  if (counts_.operations > tape_->counts_.operations || counts_.stops > tape_->counts_.stops) {
    throw IndexMismatch(*tape_);
  }
  if (event_.isAllocate()) limit::kBuffer.Check(event_.getAllocate().getSize(), tape_->name());
  return true;
}

OperationId EventStream::operation_id() const {
  const std::uint64_t back = event_.isStop() ? event_.getStop().getOperationsBack() : 0;
  if (back >= counts_.operations) {
    throw Error(ErrorKind::kDamaged, "{} is damaged: a stop has no operation", tape_->name());
  }
  return OperationId{counts_.operations - 1 - back};
}

}  // namespace warptape

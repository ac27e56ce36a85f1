#include "formats/device_state.h"

#include <algorithm>
#include <iterator>

#include "formats/input_limits.h"

namespace warptape {
namespace {

// A pitched copy with more rows than this counts as covering the padding between them too. So does
// every one, while the live buffers have more written ranges than this.
constexpr std::uint64_t kMostSeparateRows = std::uint64_t{1} << 20;
// What a live buffer takes in memory beyond its record.
constexpr std::uint64_t kBookkeeping = 256;

// A private copy, since holding on to the original would keep its whole frame in memory. It leaves
// out what only a key frame has.
Held<schema::Buffer> CopyOf(schema::Buffer::Reader buffer) {
  const auto bytes = std::make_shared<Bytes>();
  if (buffer.hasCurrent() || buffer.hasWritten()) {
    Draft<schema::Buffer> draft(buffer);
    std::ignore = draft->disownCurrent();
    std::ignore = draft->disownWritten();
    AppendRecord(*bytes, draft->asReader());
  } else {
    AppendRecord(*bytes, buffer);
  }
  const auto* root = reinterpret_cast<const capnp::word*>(bytes->data()) + 1;
  return {bytes, capnp::readMessageUnchecked<schema::Buffer>(root)};
}

}  // namespace

void WriteChanges(std::span<ChunkChange> changes, schema::Stop::Builder stop) {
  if (changes.empty()) return;
  std::ranges::sort(changes);
  auto list = stop.initChanges(static_cast<unsigned>(changes.size()));
  for (unsigned i = 0; i < list.size(); ++i) {
    schema::Change::Builder change = list[i];
    change.setBuffer(Number(changes[i].buffer));
    change.setChunk(changes[i].chunk);
    change.setLow(changes[i].fingerprint.low);
    change.setHigh(changes[i].fingerprint.high);
  }
}

bool IsHalt(schema::Stop::Reader stop) {
  return stop.getKind() != schema::Stop::Kind::LAUNCH && stop.getKind() != schema::Stop::Kind::COPY;
}

std::uint64_t WeightOf(schema::Buffer::Reader buffer) {
  const std::uint64_t words = buffer.totalSize().wordCount -
                              buffer.getWritten().totalSize().wordCount -
                              ((buffer.getCurrent().size() + 7) / 8);
  return kBookkeeping + (8 * words) + buffer.getBaseline().size();
}

void DeviceState::Apply(schema::Event::Reader event) {
  if (event.isAllocate()) Allocate(event.getAllocate());
  if (event.isFree()) Free(BufferId{event.getFree()});
  if (event.isStop() && !IsHalt(event.getStop())) ApplyChanges(event.getStop());
  if (!event.isOperation() || event.getOperation().getError() != 0) return;

  const schema::Operation::Reader operation = event.getOperation();
  if (operation.isCopy()) {
    const schema::Copy::Reader copy = operation.getCopy();
    MarkWritten(copy.getTo(), copy.getWidth(), copy.getHeight(), copy.getDepth());
  } else if (operation.isMemset()) {
    const schema::Memset::Reader memset = operation.getMemset();
    MarkWritten(memset.getTo(), memset.getWidth(), memset.getHeight(), 1);
  }
}

void DeviceState::ApplyChanges(schema::Stop::Reader stop) {
  auto buffer = buffers_.end();
  for (const schema::Change::Reader change : stop.getChanges()) {
    const BufferId id{change.getBuffer()};
    if (buffer == buffers_.end() || buffer->first != id) buffer = buffers_.find(id);
    if (buffer == buffers_.end() || change.getChunk() >= buffer->second.current.size()) {
      throw Error(ErrorKind::kDamaged, "a stop changes chunk {} of buffer {}, which is not there",
                  change.getChunk(), change.getBuffer());
    }
    buffer->second.current[change.getChunk()] = {.low = change.getLow(), .high = change.getHigh()};
  }
  if (!IsHalt(stop)) return;
  for (const std::uint32_t id : stop.getUnread()) {
    buffer = buffers_.find(BufferId{id});
    if (buffer != buffers_.end()) buffer->second.current.clear();
  }
}

const BufferState* DeviceState::Find(BufferId id) const {
  const auto found = buffers_.find(id);
  return found == buffers_.end() ? nullptr : &found->second;
}

const BufferState* DeviceState::Containing(DeviceAddress address) const {
  const auto after = by_address_.upper_bound(address);
  if (after == by_address_.begin()) return nullptr;
  const BufferState& buffer = buffers_.at(std::prev(after)->second);
  return Number(address) - Number(buffer.address) < buffer.size ? &buffer : nullptr;
}

Bytes DeviceState::KeyFrame() const {
  Bytes records;
  for (const auto& [id, buffer] : buffers_) {
    Draft<schema::Event> event;
    event->setAllocate(*buffer.allocation);
    schema::Buffer::Builder out = event->getAllocate();
    if (!std::ranges::equal(buffer.current, buffer.baseline())) {
      out.setCurrent(AsData(buffer.current));
    }
    const auto& ranges = buffer.written.ranges();
    if (!ranges.empty()) out.initWritten(static_cast<unsigned>(ranges.size()));
    for (unsigned i = 0; const auto& [begin, end] : ranges) {
      schema::Range::Builder range = out.getWritten()[i++];
      range.setOffset(begin);
      range.setSize(end - begin);
    }
    AppendRecord(records, event->asReader());
  }
  return records;
}

std::uint64_t DeviceState::weight() const {
  return described_ - (kBookkeeping * buffers_.size()) + (16 * ranges_);
}

void DeviceState::Allocate(schema::Buffer::Reader buffer) {
  const auto baseline = AsFingerprints(buffer.getBaseline());
  const auto current = buffer.hasCurrent() ? AsFingerprints(buffer.getCurrent()) : baseline;
  if (buffers_.contains(BufferId{buffer.getId()}) || current.size() != baseline.size() ||
      (!baseline.empty() && baseline.size() != ChunkCount(buffer.getSize()))) {
    throw Error(ErrorKind::kDamaged, "buffer {} is described wrongly", buffer.getId());
  }
  limit::kBuffer.Check(buffer.getSize());
  limit::kLiveBuffers.Check(described_ + WeightOf(buffer));
  if (buffer.getWritten().size() != 0)
    limit::kWrittenRanges.Check(ranges_ + buffer.getWritten().size());
  BufferState state{.id = BufferId{buffer.getId()},
                    .address = DeviceAddress{buffer.getAddress()},
                    .size = buffer.getSize(),
                    .allocation = CopyOf(buffer),
                    .current = {current.begin(), current.end()},
                    .written = {}};
  for (const schema::Range::Reader range : buffer.getWritten()) {
    state.written.Add(range.getOffset(), std::min(range.getOffset() + range.getSize(), state.size));
  }
  described_ += WeightOf(*state.allocation);
  ranges_ += state.written.ranges().size();
  // Arrays and imported files have no address.
  if (Number(state.address) != 0) by_address_[state.address] = state.id;
  buffers_.emplace(state.id, std::move(state));
}

void DeviceState::Free(BufferId id) {
  const BufferState* buffer = Find(id);
  if (buffer == nullptr) {
    throw Error(ErrorKind::kDamaged, "buffer {} is freed while it is not live", Number(id));
  }
  described_ -= WeightOf(*buffer->allocation);
  ranges_ -= buffer->written.ranges().size();
  const auto entry = by_address_.find(buffer->address);
  if (entry != by_address_.end() && entry->second == id) by_address_.erase(entry);
  buffers_.erase(id);
}

void DeviceState::MarkWritten(schema::Place::Reader to, std::uint64_t width, std::uint64_t height,
                              std::uint64_t depth) {
  const BufferState* found = Containing(DeviceAddress{to.getAddress()});
  if (found == nullptr || height == 0 || depth == 0) return;
  BufferState& buffer = buffers_.at(found->id);
  const std::uint64_t start = to.getAddress() - Number(buffer.address);
  const auto row = [&](std::uint64_t y, std::uint64_t z) {
    return start + (y * to.getRowPitch()) + (z * to.getSlicePitch());
  };
  const bool packed = (height == 1 || to.getRowPitch() == width) &&
                      (depth == 1 || to.getSlicePitch() == width * height);
  const bool crowded = ranges_ > kMostSeparateRows;
  ranges_ -= buffer.written.ranges().size();
  if (packed || crowded || height > kMostSeparateRows / depth) {
    buffer.written.Add(start, std::min(row(height - 1, depth - 1) + width, buffer.size));
  } else {
    for (std::uint64_t z = 0; z < depth; ++z) {
      for (std::uint64_t y = 0; y < height; ++y) {
        buffer.written.Add(row(y, z), std::min(row(y, z) + width, buffer.size));
      }
    }
  }
  ranges_ += buffer.written.ranges().size();
}

}  // namespace warptape

#include "formats/device_state.h"

#include <algorithm>
#include <iterator>

namespace warptape {
namespace {

// A pitched copy with more rows than this counts as covering the padding between them too.
constexpr std::uint64_t kMostSeparateRows = std::uint64_t{1} << 20;

std::uint64_t WeightOf(const BufferState& buffer) {
  return 128 + (2 * buffer.baseline().size_bytes()) + (16 * buffer.written.ranges().size());
}

// A private copy, since holding on to the original would keep its whole frame in memory.
Held<schema::Buffer> CopyOf(schema::Buffer::Reader buffer) {
  Bytes bytes;
  AppendRecord(bytes, buffer);
  return Hold<schema::Buffer>(std::make_shared<const Records>(std::move(bytes)), 0);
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
    auto written = out.initWritten(static_cast<unsigned>(buffer.written.ranges().size()));
    for (unsigned i = 0; const auto& [begin, end] : buffer.written.ranges()) {
      written[i].setOffset(begin);
      written[i++].setSize(end - begin);
    }
    AppendRecord(records, event->asReader());
  }
  return records;
}

void DeviceState::Allocate(schema::Buffer::Reader buffer) {
  const auto baseline = AsFingerprints(buffer.getBaseline());
  const auto current = buffer.hasCurrent() ? AsFingerprints(buffer.getCurrent()) : baseline;
  BufferState state{.id = BufferId{buffer.getId()},
                    .address = DeviceAddress{buffer.getAddress()},
                    .size = buffer.getSize(),
                    .allocation = CopyOf(buffer),
                    .current = {current.begin(), current.end()},
                    .written = {}};
  if (buffers_.contains(state.id) || current.size() != baseline.size() ||
      (!baseline.empty() && baseline.size() != ChunkCount(state.size))) {
    throw Error(ErrorKind::kDamaged, "buffer {} is described wrongly", buffer.getId());
  }
  for (const schema::Range::Reader range : buffer.getWritten()) {
    state.written.Add(range.getOffset(), range.getOffset() + range.getSize());
  }
  weight_ += WeightOf(state);
  // Arrays and imported files have no address.
  if (Number(state.address) != 0) by_address_[state.address] = state.id;
  buffers_.emplace(state.id, std::move(state));
}

void DeviceState::Free(BufferId id) {
  const BufferState* buffer = Find(id);
  if (buffer == nullptr) {
    throw Error(ErrorKind::kDamaged, "buffer {} is freed while it is not live", Number(id));
  }
  weight_ -= WeightOf(*buffer);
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
  weight_ -= WeightOf(buffer);
  if (height > kMostSeparateRows / depth) {
    buffer.written.Add(start, std::min(row(height - 1, depth - 1) + width, buffer.size));
  } else {
    for (std::uint64_t z = 0; z < depth; ++z) {
      for (std::uint64_t y = 0; y < height; ++y) {
        buffer.written.Add(row(y, z), std::min(row(y, z) + width, buffer.size));
      }
    }
  }
  weight_ += WeightOf(buffer);
}

}  // namespace warptape

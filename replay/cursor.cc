#include "replay/cursor.h"

#include <set>

#include "formats/dim3.h"

namespace warptape::replay {
namespace {

std::vector<std::uint8_t> CopyOf(capnp::Data::Reader data) { return {data.begin(), data.end()}; }

bool CouldChangeMemory(schema::Operation::Reader operation) {
  if (operation.getError() != 0) return false;
  return !operation.isCopy() || operation.getCopy().getTo().getKind() != schema::Place::Kind::HOST;
}

bool IsAtStopOf(const EventStream& events, OperationId id) {
  const schema::Event::Reader event = events.event();
  return event.isStop() && !IsHalt(event.getStop()) && events.operation_id() == id;
}

}  // namespace

bool Cursor::Next() {
  if (at_operation_) {
    state_.Apply(events_.event());
    swept_ &= !CouldChangeMemory(operation());
  }
  for (at_operation_ = false; events_.Next();) {
    const schema::Event::Reader event = events_.event();
    if (event.isOperation()) return at_operation_ = true;
    state_.Apply(event);
    if (event.isStop() && !IsHalt(event.getStop()))
      swept_ = event.getStop().getOperationsBack() == 0;
    if (event.isView()) AddView(event.getView());
    if (event.isAllocate()) touched_.push_back(BufferId{event.getAllocate().getId()});
    if (event.isFree()) touched_.push_back(BufferId{event.getFree()});
  }
  return false;
}

void Cursor::MoveTo(OperationId id) {
  while (!at_operation_ || this->id() < id) {
    if (!Next())
      throw Error(ErrorKind::kUsage, "{} has no operation {}", tape_->name(), Number(id));
  }
}

std::uint32_t Cursor::context() const {
  const auto& streams = tape_->definitions().streams;
  const auto stream = streams.find(operation().getStream());
  return stream == streams.end() ? 0 : stream->second.getContext();
}

std::vector<BufferId> Cursor::TouchedSince(std::size_t& seen) const {
  const std::span news = std::span(touched_).subspan(std::exchange(seen, touched_.size()));
  const std::set<BufferId> sorted(news.begin(), news.end());
  return {sorted.begin(), sorted.end()};
}

std::vector<ViewObject> Cursor::Views() const {
  std::vector<ViewObject> live;
  for (const auto& [handle, view] : views_) {
    if (state_.Find(view.first) != nullptr) live.push_back(view.second);
  }
  return live;
}

std::optional<Cursor::OwnStop> Cursor::FindStop() const {
  // A stop comes late only where streams were let overlap, and then it is not this one's alone.
  for (EventStream ahead = events_; ahead.Next() && !ahead.event().isOperation();) {
    if (IsAtStopOf(ahead, id())) {
      return OwnStop{ahead.stop_id(), ahead.held().Part(ahead.event().getStop())};
    }
  }
  return {};
}

bool Cursor::HasLateStop() const {
  for (EventStream ahead = events_; ahead.Next();) {
    if (IsAtStopOf(ahead, id())) return ahead.event().getStop().getOperationsBack() != 0;
  }
  return false;
}

void Cursor::AddView(schema::View::Reader view) {
  if (view.getKind() == schema::View::Kind::TENSOR_MAP) return;
  const schema::Place::Reader memory = view.getMemory();
  ViewObject object{.handle = Load<std::uint64_t>(AsBytes(view.getValue())),
                    .is_surface = view.getKind() == schema::View::Kind::SURFACE,
                    .settings = SettingsOf(view.getSettings())};
  const BufferState* buffer = nullptr;
  if (memory.getKind() == schema::Place::Kind::ARRAY) {
    object.array = memory.getBuffer();
    buffer = state_.Find(BufferId{object.array});
  } else {
    object.address = memory.getAddress();
    object.pitch = memory.getRowPitch();
    buffer = state_.Containing(DeviceAddress{object.address});
  }
  views_.erase(object.handle);
  if (buffer == nullptr) return;
  views_[object.handle] = {buffer->id, object};
  touched_.push_back(buffer->id);
}

bool IsGlobalOf(schema::Buffer::Reader buffer, std::uint32_t module, std::uint32_t context) {
  // One managed variable serves every context.
  return buffer.hasName() && buffer.getModule() == module &&
         (buffer.getContext() == context || buffer.getKind() == schema::Buffer::Kind::MANAGED);
}

Settings SettingsOf(capnp::List<schema::View::Setting>::Reader settings) {
  Settings plain;
  for (const schema::View::Setting::Reader setting : settings) {
    std::vector<std::int64_t>& values = plain[setting.getName().cStr()];
    for (const std::int64_t value : setting.getValues()) values.push_back(value);
  }
  return plain;
}

KernelCall CallOf(const Definitions& definitions, schema::Launch::Reader launch) {
  KernelCall call{.grid = ToArray(launch.getGrid()),
                  .block = ToArray(launch.getBlock()),
                  .cluster = ToArray(launch.getCluster()),
                  .shared_memory = launch.getDynamicSharedMemory(),
                  .cooperative = launch.getCooperative(),
                  .arguments = CopyOf(launch.getArguments())};
  for (const schema::Range::Reader range : definitions.kernel(launch.getKernel()).getParameters()) {
    const ByteView value =
        Slice(AsBytes(launch.getArguments()), range.getOffset(), range.getSize());
    call.parameters.push_back({range.getOffset(), value.size()});
  }
  for (const schema::Launch::Attribute::Reader attribute : launch.getAttributes()) {
    call.attributes.emplace_back(attribute.getId(), CopyOf(attribute.getValue()));
  }
  return call;
}

Gpu GpuOf(const Definitions& definitions, std::uint32_t context) {
  const auto found = definitions.contexts.find(context);
  if (found == definitions.contexts.end()) {
    throw Error(ErrorKind::kUsage, "the tape does not say which GPU it ran on");
  }
  Gpu gpu{.architecture = found->second.getArchitecture(),
          .uuid = CopyOf(found->second.getGpuUuid())};
  for (const schema::Limit::Reader limit : definitions.limits) {
    if (limit.getContext() == context) gpu.limits.emplace_back(limit.getId(), limit.getValue());
  }
  return gpu;
}

}  // namespace warptape::replay

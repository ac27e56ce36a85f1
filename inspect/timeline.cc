#include "inspect/timeline.h"

#include <algorithm>
#include <unordered_map>

#include "formats/input_limits.h"
#include "inspect/address_map.h"
#include "inspect/arguments.h"
#include "inspect/debug_types.h"

namespace warptape {
namespace {

Signature TransferSignature(std::string_view name) {
  Signature signature;
  signature.name = signature.short_name = name;
  for (std::size_t at = 0; at < sizeof(Transfer); at += 8) {
    const bool address = at == offsetof(Transfer, to) || at == offsetof(Transfer, from);
    signature.parameters.push_back(
        {.offset = at, .size = 8, .is_pointer = address, .is_const = at != offsetof(Transfer, to)});
    if (!address) signature.parameters.back().type = ElementType(Scalar::kU64);
  }
  return signature;
}

bool OnHost(schema::Place::Reader place) { return place.getKind() == schema::Place::Kind::HOST; }

Transfer::End EndAt(schema::Place::Reader place) {
  if (place.getKind() != schema::Place::Kind::DEVICE) return {};
  return {place.getAddress(), place.getRowPitch(), place.getSlicePitch()};
}

class Loader {
 public:
  explicit Loader(Timeline& timeline) : out_(timeline) {}

  void Take(const EventStream& events) {
    const schema::Event::Reader event = events.event();
    if (event.isOperation()) return AddStep(event.getOperation(), events.operation_id());
    if (event.isStop()) return AddStop(events);
    if (event.isAllocate()) return Allocate(event.getAllocate());
    if (event.isMark()) return AddMark(event.getMark(), events.counts().operations);
    if (event.isView()) {
      const std::string value(AsText(AsBytes(event.getView().getValue())));
      out_.views[value][out_.end()] = events.held().Part(event.getView());
    }
    if (!event.isFree()) return;
    out_.frees.push_back(IndexOf(event.getFree()));
    out_.buffers[out_.frees.back()].freed = out_.end();
    live_weight_ -= weights_[out_.frees.back()];
    live_.erase(event.getFree());
  }

 private:
  [[nodiscard]] Error Damage(std::uint32_t buffer) const {
    return {ErrorKind::kDamaged, "{} is damaged: it is wrong about buffer {}", out_.tape().name(),
            buffer};
  }

  [[nodiscard]] BufferIndex IndexOf(std::uint32_t id) const {
    const auto found = live_.find(id);
    if (found == live_.end()) throw Damage(id);
    return found->second;
  }

  void Allocate(schema::Buffer::Reader buffer) {
    const auto baseline = AsFingerprints(buffer.getBaseline());
    if (!live_.emplace(buffer.getId(), out_.buffers.size()).second ||
        (!baseline.empty() && baseline.size() != ChunkCount(buffer.getSize()))) {
      throw Damage(buffer.getId());
    }
    weights_.push_back(WeightOf(buffer));
    limit::kLiveBuffers.Check(live_weight_ += weights_.back(), out_.tape().name());
    out_.buffers.push_back({.id = BufferId{buffer.getId()},
                            .address = buffer.getAddress(),
                            .size = buffer.getSize(),
                            .born = out_.end(),
                            .name = std::string(AsText(buffer.getName())),
                            .kind = buffer.getKind(),
                            .host_stack = buffer.getHostStack(),
                            .initialised = buffer.getInitialised(),
                            .baseline = {baseline.begin(), baseline.end()}});
    Shape shape;
    if (std::optional<ElementType> type = debug_types_.TypeOf(buffer, shape)) {
      out_.buffers.back().type = &out_.declared_types.emplace_back(*std::move(type));
    }
  }

  void AddMark(schema::Mark::Reader mark, std::uint64_t operations) {
    const auto now = static_cast<std::uint32_t>(operations);
    if (const auto open = open_ranges_.extract(mark.getRange())) open.mapped()->end = now;
    if (!mark.isBegin()) return;
    out_.ranges.push_back(
        {.begin = now, .thread = mark.getThread(), .name = std::string(AsText(mark.getBegin()))});
    open_ranges_[mark.getRange()] = &out_.ranges.back();
  }

  std::uint32_t AddRoutine(Routine routine) {
    routine.key = FingerprintOf(AsBytes(StableName(routine.signature.name))).low;
    out_.routines.push_back(std::move(routine));
    return static_cast<std::uint32_t>(out_.routines.size() - 1);
  }

  std::uint32_t Builtin(Action action, std::string_view name) {
    const auto found = builtins_.find(std::pair(action, std::string(name)));
    if (found != builtins_.end()) return found->second;
    Routine routine{.action = action, .signature = TransferSignature(name)};
    if (action == Action::kOpaque) routine.signature.parameters.clear();
    return builtins_[{action, std::string(name)}] = AddRoutine(std::move(routine));
  }

  void SetLaunch(schema::Launch::Reader launch, Step& step) {
    const auto [kernel, new_kernel] = kernels_.try_emplace(launch.getKernel());
    if (new_kernel) {
      const schema::Kernel::Reader reader = out_.tape().definitions().kernel(launch.getKernel());
      kernel->second =
          AddRoutine({.signature = debug_types_.SignatureOf(reader), .kernel = reader});
    }
    step.routine = kernel->second;
    LaunchShape shape{};
    std::size_t i = 0;
    for (const auto dim : {launch.getGrid(), launch.getBlock(), launch.getCluster()}) {
      for (const std::uint32_t extent : {dim.getX(), dim.getY(), dim.getZ()}) shape[i++] = extent;
    }
    shape[i] = launch.getDynamicSharedMemory();
    step.shape = ShapeIndex(shape);
    Append(out_.argument_bytes, AsBytes(launch.getArguments()));
  }

  std::uint32_t ShapeIndex(const LaunchShape& shape) {
    if (!out_.steps.empty() && out_.shapes[out_.steps.back().shape] == shape) {
      return out_.steps.back().shape;
    }
    const auto [entry, added] = shapes_.try_emplace(shape, out_.shapes.size());
    if (added) out_.shapes.push_back(shape);
    return entry->second;
  }

  void SetTransfer(schema::Operation::Reader operation, Step& step) {
    Transfer transfer;
    if (operation.isMemset()) {
      const schema::Memset::Reader memset = operation.getMemset();
      step.routine = Builtin(Action::kMemset, "memset");
      transfer = {EndAt(memset.getTo()), {}, memset.getWidth(),
                  memset.getHeight(),    1,  memset.getValue()};
    } else {
      const schema::Copy::Reader copy = operation.getCopy();
      step.routine = OnHost(copy.getFrom()) ? Builtin(Action::kUpload, "copy from host")
                     : OnHost(copy.getTo()) ? Builtin(Action::kDownload, "copy to host")
                                            : Builtin(Action::kCopy, "copy on device");
      transfer = {EndAt(copy.getTo()), EndAt(copy.getFrom()), copy.getWidth(), copy.getHeight(),
                  copy.getDepth()};
    }
    Append(out_.argument_bytes, BytesOf(transfer));
  }

  void AddStep(schema::Operation::Reader operation, OperationId id) {
    if (operation.getError() != 0) return;
    Step step{.arguments_at = out_.argument_bytes.size(),
              .operation = static_cast<std::uint32_t>(id),
              .stream = operation.getStream(),
              .thread = operation.getThread(),
              .in_graph = operation.hasGraphNode()};
    if (operation.isLaunch()) {
      SetLaunch(operation.getLaunch(), step);
    } else if (operation.isCopy() || operation.isMemset()) {
      SetTransfer(operation, step);
    } else {
      step.routine = Builtin(Action::kOpaque, Describe(out_.tape().definitions(), operation));
    }
    if (!operation.isLaunch()) step.shape = ShapeIndex({});
    step.arguments_size =
        static_cast<std::uint32_t>(out_.argument_bytes.size() - step.arguments_at);
    out_.steps.push_back(step);
  }

  void AddStop(const EventStream& events) {
    const schema::Stop::Reader stop = events.event().getStop();
    const StepIndex own = out_.StepOf(events.operation_id());
    if (IsHalt(stop)) {
      if (own != kNoIndex) out_.halts.push_back({own, events.stop_id(), events.held().Part(stop)});
      return;
    }
    if (out_.steps.empty()) return;
    // Histories must run forward. A stop that comes late shares its changes with the newest step.
    newest_ = std::max(newest_, own == kNoIndex ? out_.end() - 1 : own);
    if (own != kNoIndex) out_.steps[own].stop = static_cast<std::uint32_t>(events.stop_id());
    Step& step = out_.steps[newest_];
    step.overlapped |=
        stop.getOverlapped().size() != 0 || (own != newest_ && stop.getChanges().size() != 0);
    step.spans |= stop.getSpan() != 0;
    for (const std::uint32_t id : stop.getUnread()) step.unread |= IsGiven(newest_, id);
    if (step.change_count == 0) step.first_change = static_cast<std::uint32_t>(out_.changes.size());
    for (const schema::Change::Reader change : stop.getChanges()) {
      const BufferIndex index = IndexOf(change.getBuffer());
      if (change.getChunk() >= out_.buffers[index].baseline.size())
        throw Damage(change.getBuffer());
      if (out_.changes.size() == kNoIndex) {
        throw Error(ErrorKind::kUsage, "{} holds too many changes", out_.tape().name());
      }
      out_.changes.push_back({.fingerprint = {change.getLow(), change.getHigh()},
                              .buffer = index,
                              .chunk = change.getChunk(),
                              .step = newest_});
      ++step.change_count;
    }
  }

  [[nodiscard]] bool IsGiven(StepIndex step, std::uint32_t id) const {
    if (!live_.contains(id)) return false;
    const Allocation& buffer = out_.buffers[IndexOf(id)];
    bool given = false;
    for (const Parameter& parameter : out_.routine(step).signature.parameters) {
      ForEachWord(parameter, out_.arguments(step), [&](std::size_t, std::uint64_t word) {
        given |= word - buffer.address < buffer.size;
      });
    }
    return given;
  }

  Timeline& out_;
  DebugTypes debug_types_{out_.tape()};
  StepIndex newest_ = 0;
  std::vector<std::uint64_t> weights_;  // By BufferIndex.
  std::uint64_t live_weight_ = 0;
  std::unordered_map<std::uint32_t, BufferIndex> live_;
  std::unordered_map<std::uint32_t, std::uint32_t> kernels_;
  std::unordered_map<std::uint64_t, MarkedRange*> open_ranges_;
  std::map<std::pair<Action, std::string>, std::uint32_t> builtins_;
  std::map<LaunchShape, std::uint32_t> shapes_;
};

void IndexChanges(Timeline& timeline) {
  // Each stop's are sorted, but a step may have taken in a late stop.
  const auto place = [](const StepChange& change) {
    return std::tuple(change.step, change.buffer, change.chunk);
  };
  if (!std::ranges::is_sorted(timeline.changes, {}, place)) {
    std::ranges::stable_sort(timeline.changes, {}, place);
  }
  for (std::uint32_t i = 0; const StepChange& change : timeline.changes) {
    Allocation& buffer = timeline.buffers[change.buffer];
    buffer.history.resize(buffer.baseline.size());
    buffer.history[change.chunk].push_back(i++);
  }
}

// Learns each buffer's type and role from the steps that are given it.
void Survey(Timeline& timeline) {
  struct Use {
    // The first two aligned offsets seen, other than zero.
    std::array<std::uint64_t, 2> offsets{};
    bool mixed = false;
  };
  std::vector<Use> uses(timeline.buffers.size());
  AddressMap addresses(timeline);
  for (StepIndex step = 0; step < timeline.end(); ++step) {
    const Routine& routine = timeline.routine(step);
    for (const Pointer& pointer : addresses.PointersOf(step)) {
      Allocation& buffer = timeline.buffers[pointer.buffer];
      Use& use = uses[pointer.buffer];
      buffer.role |= std::uint64_t{1} << ((routine.key + (pointer.position / 8)) % 64);
      buffer.kernel_argument |= routine.action == Action::kLaunch;
      if (pointer.offset % kAllocatorAlignment == 0 && pointer.offset != 0) {
        use.offsets[use.offsets[0] == 0 || use.offsets[0] == pointer.offset ? 0 : 1] =
            pointer.offset;
      }
      if (const ElementType* type = pointer.type()) {
        use.mixed |= buffer.type != nullptr && buffer.type->name != type->name;
        buffer.type = type;
      }
    }
  }
  for (std::size_t i = 0; i < uses.size(); ++i) {
    // Caching allocators ask for whole 2 MiB pages.
    Allocation& buffer = timeline.buffers[i];
    buffer.slab = buffer.size % (std::uint64_t{2} << 20) == 0 && uses[i].offsets[1] != 0;
    if (uses[i].mixed || buffer.slab) buffer.type = nullptr;
  }
}

}  // namespace

Timeline::Timeline(const Tape& tape) : tape_(&tape) {
  if (std::max(tape.counts().operations, tape.counts().stops) >= kNoIndex) {
    throw Error(ErrorKind::kUsage, "{} holds too many operations", tape.name());
  }
  // A damaged index could claim any number.
  steps.reserve(std::min<std::uint64_t>(tape.counts().operations, 1 << 24));
  Loader loader(*this);
  for (EventStream events(tape); events.Next();) loader.Take(events);
  IndexChanges(*this);
  Survey(*this);
}

Fingerprint Timeline::ChunkAt(BufferIndex buffer, std::uint64_t chunk, StepIndex moment) const {
  const Allocation& allocation = buffers[buffer];
  if (allocation.history.empty()) return allocation.baseline[chunk];
  const std::vector<std::uint32_t>& history = allocation.history[chunk];
  const auto later = std::ranges::partition_point(
      history, [&](std::uint32_t change) { return changes[change].step < moment; });
  return later == history.begin() ? allocation.baseline[chunk] : changes[later[-1]].fingerprint;
}

Contents Timeline::ContentsAt(BufferIndex buffer, StepIndex moment) const {
  Contents::ChunkNames names;
  if (!buffers[buffer].baseline.empty()) {
    names = [this, buffer, moment](std::uint64_t chunk) { return ChunkAt(buffer, chunk, moment); };
  }
  return {*tape_, buffers[buffer].size, std::move(names)};
}

StepIndex Timeline::StepOf(OperationId operation) const {
  if (!steps.empty() && steps.back().operation == Number(operation)) return end() - 1;
  const auto found = std::ranges::lower_bound(steps, Number(operation), {}, &Step::operation);
  if (found == steps.end() || found->operation != Number(operation)) return kNoIndex;
  return static_cast<StepIndex>(found - steps.begin());
}

StepName Timeline::NameOf(StepIndex step) const {
  StepName name{.operation = OperationId{steps[step].operation}};
  if (steps[step].stop != kNoIndex) name.stop = StopId{steps[step].stop};
  name.what = Describe(tape_->definitions(), *tape_->operation(name.operation));
  if (routine(step).action != Action::kLaunch) return name;
  name.kernel = routine(step).signature.short_name;
  std::vector<std::uint8_t> alike;
  for (const Routine& other : routines) alike.push_back(other.key == routine(step).key ? 1 : 0);
  for (StepIndex i = 0; i <= step; ++i) name.launch += alike[steps[i].routine];
  return name;
}

}  // namespace warptape

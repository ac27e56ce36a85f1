#include "inspect/array.h"

#include <algorithm>

#include "formats/dim3.h"
#include "formats/npy.h"
#include "inspect/arguments.h"
#include "inspect/debug_types.h"
#include "inspect/halt.h"
#include "inspect/inference.h"
#include "inspect/text.h"

namespace warptape {
namespace {

struct Target {
  const BufferState* buffer = nullptr;
  std::uint64_t offset = 0;
  std::optional<ElementType> type;
};

// `name` is "2" for a pointer argument, or "2+16" for the pointer 16 bytes into a struct.
Target ArgumentTarget(const StopView& stop, const std::vector<Argument>& arguments,
                      std::uint64_t index, std::optional<std::uint64_t> position) {
  if (index >= arguments.size()) {
    throw Error(ErrorKind::kUsage, "there is no arg{}: stop {} has {}", index, Number(stop.id),
                Counted(arguments.size(), "argument"));
  }
  const Argument& argument = arguments[index];
  for (const ArgumentPointer& pointer : argument.pointers) {
    if (pointer.position != position.value_or(0)) continue;
    const ElementType* type = argument.parameter.Pointee(pointer.position);
    return {.buffer = stop.state.Find(pointer.buffer),
            .offset = pointer.offset,
            .type = type != nullptr ? std::optional(*type) : std::nullopt};
  }
  if (!argument.pointers.empty()) {
    throw Error(ErrorKind::kUsage, "arg{0} is a struct. Name a pointer in it, such as arg{0}+{1}.",
                index, argument.pointers.front().position);
  }
  throw Error(ErrorKind::kUsage, "arg{} does not point into a live buffer; its value is {}", index,
              FormatArgument(argument.parameter, argument.bytes));
}

Target NamedTarget(const StopView& stop, const std::string& name) {
  Target target;
  const std::optional<std::uint64_t> number = ParseNumber(name);
  if (number && name.starts_with("0x")) {
    target.buffer = stop.state.Containing(DeviceAddress{*number});
    if (target.buffer != nullptr) target.offset = *number - Number(target.buffer->address);
  } else if (number) {
    if (*number <= UINT32_MAX) target.buffer = stop.state.Find(static_cast<BufferId>(*number));
  } else {
    for (const auto& [id, buffer] : stop.state.buffers()) {
      if (AsText(buffer.allocation->getName()) != name) continue;
      if (target.buffer != nullptr) {
        throw Error(ErrorKind::kUsage, "buffers {} and {} are both named {}. Give the number.",
                    Number(target.buffer->id), Number(id), name);
      }
      target.buffer = &buffer;
    }
  }
  if (target.buffer == nullptr) {
    throw Error(ErrorKind::kUsage,
                "no buffer '{0}' is live at stop {1}. 'warptape show --stop {1}' lists them.", name,
                Number(stop.id));
  }
  return target;
}

Target FindTarget(const StopView& stop, const std::vector<Argument>& arguments,
                  const std::string& name) {
  if (name.starts_with("arg")) {
    const std::vector<std::string_view> parts = Split(std::string_view(name).substr(3), '+');
    const auto index = ParseNumber(parts.front());
    const auto position = ParseNumber(parts.back());
    if (index && position && parts.size() <= 2) {
      return ArgumentTarget(stop, arguments, *index, parts.size() == 2 ? position : std::nullopt);
    }
  }
  Target target = NamedTarget(stop, name);
  for (const Argument& argument : arguments) {
    if (argument.parameter.is_pointer && argument.is_buffer() && !target.type &&
        argument.pointers.front().buffer == target.buffer->id &&
        argument.pointers.front().offset == target.offset) {
      target.type = argument.parameter.type;
    }
  }
  return target;
}

// Shared or local memory.
Contents HaltMemoryAt(const Tape& tape, const StopView& stop, const ArrayRequest& request) {
  const schema::Halt::Reader halt = stop.stop->getHalt();
  ThreadPlace place;
  if (halt.getThreads().size() != 0) place = PlaceOf(halt.getThreads()[0]);
  if (request.thread) place = ParseThreadPlace(*request.thread);
  const auto contents = [&](schema::Blob::Reader blob) {
    return Contents(tape, blob.getSize(), AsFingerprints(blob.getChunks()));
  };
  if (request.buffer == "local") {
    const auto thread = FindThread(tape, stop, place);
    if (thread && (*thread)->hasLocalMemory()) return contents((*thread)->getLocalMemory());
  } else {
    for (const schema::SharedMemory::Reader shared : halt.getSharedMemory()) {
      if (place.block != ToArray(shared.getBlock())) continue;
      return contents(shared.getContents());
    }
  }
  std::string_view why = request.thread ? " of that thread" : "";
  if (!IsHalt(*stop.stop)) why = ": only a halt, such as a breakpoint, does";
  throw Error(ErrorKind::kUsage, "stop {} holds no {} memory{}", Number(stop.id), request.buffer,
              why);
}

ElementType GuessType(const Array& array, std::string_view kernel) {
  Bytes sample(std::min<std::uint64_t>(array.contents.size() - array.start, 4096));
  // Whoever reads the elements reports that they are missing.
  if (array.contents.Read(array.start, sample)) return {};
  return ElementType(InferScalar(sample, kernel));
}

void Narrow(Array& array, const ArrayRequest& request) {
  const std::uint64_t available = (array.contents.size() - array.start) / array.type.size;
  std::optional<std::uint64_t> count = request.count;
  if (!request.shape.empty()) {
    if (count && count != ElementCount(request.shape)) {
      throw Error(ErrorKind::kUsage, "--shape holds {} elements, but --count is {}",
                  ElementCount(request.shape), *count);
    }
    count = ElementCount(request.shape);
    array.shape = request.shape;
  }
  if (request.offset > available || count > available - request.offset) {
    throw Error(ErrorKind::kUsage, "{} has only {} of {}", array.name,
                Counted(available, "element"), array.type.name);
  }
  array.first_index = request.offset;
  array.start += request.offset * array.type.size;
  array.count = count.value_or(available - request.offset);
  if (ElementCount(array.shape) != array.count) array.shape.clear();
}

}  // namespace

void Array::ForEachPiece(const std::function<void(ByteView)>& visit) const {
  const std::uint64_t step = (std::size_t{4} << 20) / type.size;
  Bytes piece;
  for (std::uint64_t done = 0; done < count; done += step) {
    piece.resize(std::min(step, count - done) * type.size);
    contents.MustRead(start + (done * type.size), piece);
    visit(piece);
  }
}

StopId StopNumbered(const Tape& tape, std::int64_t number) {
  const std::uint64_t stops = tape.counts().stops;
  if (stops == 0 && tape.definitions().run.getLevel() == schema::Level::TRACE) {
    throw Error(ErrorKind::kUsage, "{} has no stops: it was recorded with --level trace",
                tape.name());
  }
  const auto bits = static_cast<std::uint64_t>(number);
  if (number >= 0) return StopId{bits};
  if (0 - bits > stops) {
    throw Error(ErrorKind::kUsage, "{} has no stop {}; it has {}", tape.name(), number,
                Counted(stops, "stop"));
  }
  return StopId{stops + bits};
}

bool WasRead(const StopView& stop, const BufferState& buffer) {
  if (buffer.current.size() != ChunkCount(buffer.size)) return false;
  // A halt's state has dropped what it did not read, which can be most buffers.
  if (IsHalt(*stop.stop)) return true;
  for (const std::uint32_t unread : stop.stop->getUnread()) {
    if (BufferId{unread} == buffer.id) return false;
  }
  return true;
}

Array SelectArray(const Tape& tape, const StopView& stop, const ArrayRequest& request,
                  DebugTypes* known, std::shared_ptr<const void> owner) {
  DebugTypes own(tape);
  DebugTypes& types = known != nullptr ? *known : own;
  Array array{.name = request.buffer};
  std::optional<ElementType> type;
  if (request.buffer == "shared" || request.buffer == "local") {
    array.contents = HaltMemoryAt(tape, stop, request);
  } else {
    const Target target = FindTarget(stop, ArgumentsAt(tape, stop, &types), request.buffer);
    const BufferState& buffer = *target.buffer;
    if (!WasRead(stop, buffer)) {
      throw Error(ErrorKind::kUsage, "the contents of buffer {} were not recorded at stop {}",
                  Number(buffer.id), Number(stop.id));
    }
    array.buffer = buffer.id;
    array.contents = Contents(tape, buffer.size, buffer.current, std::move(owner));
    array.start = target.offset;
    type = types.TypeOf(*buffer.allocation, array.shape);
    if (target.type) type = target.type;
  }
  if (request.type) type = ElementType::Parse(*request.type);
  array.inferred = !type;
  array.type = type ? *type : GuessType(array, Describe(tape.definitions(), *stop.operation));
  Narrow(array, request);
  return array;
}

Array OpenNpy(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(File::Open(path));
  const NpyHeader header = ReadNpyHeader(*file);
  return {.name = file->name(),
          .contents = Contents(file, header.data_offset, header.data_size),
          .count = ElementCount(header.shape),
          .type = ElementType::Parse(header.type),
          .shape = header.shape};
}

}  // namespace warptape

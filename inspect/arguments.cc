#include "inspect/arguments.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "inspect/debug_types.h"
#include "inspect/text.h"

namespace warptape {
namespace {

std::string_view NameOfPlace(schema::Place::Reader place) {
  if (place.getKind() == schema::Place::Kind::HOST) return "host";
  return place.getKind() == schema::Place::Kind::ARRAY ? "array" : "device";
}

}  // namespace

std::vector<Argument> ArgumentsAt(const Tape& tape, const StopView& stop, DebugTypes* known) {
  if (!stop.operation->isLaunch()) return {};
  const schema::Launch::Reader launch = stop.operation->getLaunch();
  const ByteView packed = AsBytes(launch.getArguments());
  const schema::Kernel::Reader kernel = tape.definitions().kernel(launch.getKernel());
  const Signature signature =
      known != nullptr ? known->SignatureOf(kernel) : DebugTypes(tape).SignatureOf(kernel);
  std::vector<Argument> arguments;
  for (const Parameter& parameter : signature.parameters) {
    const ByteView value = ValueOf(parameter, packed);
    Argument argument{.parameter = parameter, .bytes = {value.begin(), value.end()}};
    ForEachWord(parameter, packed, [&](std::size_t position, std::uint64_t word) {
      if (const BufferState* buffer = stop.state.Containing(DeviceAddress{word})) {
        argument.pointers.push_back({.position = position - parameter.offset,
                                     .buffer = buffer->id,
                                     .offset = word - Number(buffer->address)});
      }
    });
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

std::string FormatArgument(const Parameter& parameter, ByteView bytes) {
  if (parameter.is_pointer) return FormatScalar(Scalar::kPointer, bytes);
  if (parameter.layout) return parameter.layout->Format(bytes);
  if (parameter.type) {
    std::vector<std::string> parts;
    for (std::size_t at = 0; at < bytes.size(); at += parameter.type->size) {
      parts.push_back(parameter.type->Format(bytes.subspan(at)));
    }
    return parts.size() == 1 ? parts.front() : fmt::format("{{{}}}", fmt::join(parts, ", "));
  }
  std::vector<std::string> words;
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    const std::size_t size = std::min<std::size_t>(8, bytes.size() - at);
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], size);
    words.push_back(fmt::format("0x{:0{}x}", word, 2 * size));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string FormatPlace(schema::Buffer::Reader buffer, std::uint64_t offset) {
  std::string text = buffer.getName().size() != 0 ? std::string(AsText(buffer.getName()))
                                                  : fmt::format("buffer {}", buffer.getId());
  if (offset != 0) text += fmt::format(" + {}", offset);
  return text;
}

std::string_view KindOf(schema::Operation::Reader operation) {
  if (operation.isLaunch()) return "launch";
  if (operation.isCopy()) return "copy";
  return operation.isMemset() ? "memset" : "opaque";
}

std::string Describe(const Definitions& definitions, schema::Operation::Reader operation) {
  if (operation.isLaunch()) {
    const schema::Kernel::Reader kernel = definitions.kernel(operation.getLaunch().getKernel());
    return std::string(AsText(kernel.hasName() ? kernel.getName() : kernel.getMangledName()));
  }
  if (operation.isCopy()) {
    const schema::Copy::Reader copy = operation.getCopy();
    if (copy.getWidth() == 0) return "writes that took no call, as to managed memory";
    return fmt::format("copy of {} from {} to {}",
                       Counted(copy.getWidth() * copy.getHeight() * copy.getDepth(), "byte"),
                       NameOfPlace(copy.getFrom()), NameOfPlace(copy.getTo()));
  }
  if (operation.isMemset()) {
    const schema::Memset::Reader memset = operation.getMemset();
    return fmt::format("memset of {} to {:#x}",
                       Counted(memset.getWidth() * memset.getHeight(), "byte"), memset.getValue());
  }
  return operation.isOpaque() ? std::string(AsText(operation.getOpaque())) : "unknown operation";
}

}  // namespace warptape

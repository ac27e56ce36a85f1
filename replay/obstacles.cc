#include "replay/obstacles.h"

#include <algorithm>
#include <array>
#include <set>

#include "formats/code_image.h"
#include "replay/stage/relocations.h"

namespace warptape::replay {
namespace {

using Reason = std::optional<std::string>;

// Whether a kernel calls that function of the CUDA runtime, itself or through others.
bool Calls(const CodeImage& image, std::string_view kernel, std::string_view function) {
  if (!image.Uses(function)) return false;
  if (!Elf::Recognises(image.bytes())) return true;
  const Elf elf(image.bytes());
  const auto graph = std::ranges::find(elf.sections(), ".nv.callgraph", &Elf::Section::name);
  if (graph == elf.sections().end()) return true;
  const std::vector<Elf::Symbol> symbols = elf.Symbols();
  // The section holds pairs of symbols, the caller first.
  std::multimap<std::string_view, std::string_view> callees;
  for (std::size_t at = 0; at + 8 <= graph->bytes.size(); at += 8) {
    const auto [caller, callee] = Load<std::array<std::uint32_t, 2>>(graph->bytes, at);
    if (std::max(caller, callee) < symbols.size())
      callees.emplace(symbols[caller].name, symbols[callee].name);
  }
  std::set<std::string_view> reached{kernel};
  for (std::vector<std::string_view> open{kernel}; !open.empty();) {
    auto [next, end] = callees.equal_range(open.back());
    for (open.pop_back(); next != end; ++next) {
      if (reached.insert(next->second).second) open.push_back(next->second);
    }
  }
  return reached.contains(function);
}

Reason InKernel(const Tape& tape, schema::Kernel::Reader kernel) {
  const std::string_view symbol = AsText(kernel.getMangledName());
  for (const std::string_view mark : {"ncclDevKernel", "ncclKernel", "ncclSymk", "nvshmem"}) {
    if (symbol.find(mark) != std::string_view::npos) {
      return "it is a collective, which needs the other ranks";
    }
  }
  const auto module = tape.definitions().modules.find(kernel.getModule());
  Bytes bytes;
  if (module == tape.definitions().modules.end() || !module->second.hasImage() ||
      tape.Read(module->second.getImage(), bytes)) {
    return "its machine code is not on the tape";
  }
  const CodeImage image(std::move(bytes));
  if (Calls(image, symbol, "malloc") || Calls(image, symbol, "free")) {
    return "it uses the device heap, which is not recorded";
  }
  if (Calls(image, symbol, "cudaGraphSetConditional")) {
    return "it sets a graph's condition, which exists only while the graph runs";
  }
  return {};
}

template <typename Visit>
Reason FirstInArguments(const Cursor& cursor, Visit visit) {
  const schema::Launch::Reader launch = cursor.operation().getLaunch();
  const ByteView arguments = AsBytes(launch.getArguments());
  const auto parameters = cursor.tape().definitions().kernel(launch.getKernel()).getParameters();
  for (unsigned i = 0; i < parameters.size(); ++i) {
    const std::uint64_t end = parameters[i].getOffset() + parameters[i].getSize();
    for (std::uint64_t at = (parameters[i].getOffset() + 7) / 8 * 8; at + 8 <= end; at += 8) {
      if (Reason reason = visit(i, Load<std::uint64_t>(arguments, at))) return reason;
    }
  }
  return {};
}

Reason InPlace(const DeviceState& state, schema::Place::Reader place) {
  if (place.getKind() == schema::Place::Kind::HOST) return {};
  const BufferState* buffer = place.getKind() == schema::Place::Kind::ARRAY
                                  ? state.Find(BufferId{place.getBuffer()})
                                  : state.Containing(DeviceAddress{place.getAddress()});
  if (buffer != nullptr && !buffer->current.empty()) return {};
  return "it uses memory whose contents were not recorded";
}

Reason InTimeline(const Cursor& cursor) {
  const schema::Operation::Reader operation = cursor.operation();
  const std::optional<Cursor::OwnStop> own = cursor.FindStop();
  constexpr const char* kOverlapped =
      "other work ran at the same time, and may have changed its memory";
  if (own && own->stop->getOverlapped().size() != 0) return kOverlapped;
  // A launch that was chosen has its host stack, and a sweep before it for all that was skipped.
  const bool selective = cursor.tape().definitions().run.getSelection().size() != 0;
  const bool chosen = selective && operation.getHostStack() != 0;
  if (own ? own->stop->getSpan() != 0 : !cursor.swept() && !chosen) {
    return "the memory before it was not recorded";
  }
  if (!own && cursor.HasLateStop()) return kOverlapped;
  if (!own && !operation.isLaunch()) return "its effect was not recorded";
  return {};
}

}  // namespace

Reason Obstacles::Find(const Cursor& cursor) {
  const Definitions& definitions = cursor.tape().definitions();
  const schema::Operation::Reader operation = cursor.operation();
  if (definitions.run.getImported()) return "the tape was imported, so it has no state before it";
  if (definitions.run.getLevel() != schema::Level::FULL) {
    return "the contents of memory were not recorded. Record with --level full";
  }
  if (operation.getError() != 0) return "the driver refused it, so it never ran";
  if (operation.isOpaque()) {
    return fmt::format("the parts of {} were not recorded", AsText(operation.getOpaque()));
  }
  if (Reason reason = InTimeline(cursor)) return reason;
  if (operation.isMemset()) return InPlace(cursor.state(), operation.getMemset().getTo());
  if (operation.isCopy()) {
    if (operation.getCopy().getWidth() == 0) return {};
    const Reason reason = InPlace(cursor.state(), operation.getCopy().getTo());
    return reason ? reason : InPlace(cursor.state(), operation.getCopy().getFrom());
  }
  const std::uint32_t kernel = operation.getLaunch().getKernel();
  if (!in_kernels_.contains(kernel)) {
    in_kernels_[kernel] = InKernel(cursor.tape(), definitions.kernel(kernel));
  }
  if (in_kernels_[kernel]) return in_kernels_[kernel];
  return FirstInArguments(cursor, [&](unsigned index, std::uint64_t word) -> Reason {
    const BufferState* buffer = cursor.state().Containing(DeviceAddress{word});
    if (buffer == nullptr || !buffer->current.empty()) return {};
    return fmt::format("arg{} points into buffer {}, whose contents were not recorded", index,
                       Number(buffer->id));
  });
}

// Such words are not refused beforehand, since unused fields and padding are full of them.
std::string WhyOnlyTheReplayFaults(const Cursor& cursor) {
  const auto is_live = [&](std::uint64_t address) {
    return cursor.state().Containing(DeviceAddress{address}) != nullptr;
  };
  const Reason stray = FirstInArguments(cursor, [&](unsigned index, std::uint64_t word) -> Reason {
    if (!Relocations::CouldBeAddress(word) || is_live(word) || is_live(word - 1)) return {};
    return fmt::format("arg{} holds {:#x}, which is in no recorded buffer", index, word);
  });
  return fmt::format(
      "it uses memory that the tape lacks, such as the host's, the device heap, freed memory or a "
      "table of virtual functions{}",
      stray ? "; " + *stray : "");
}

}  // namespace warptape::replay

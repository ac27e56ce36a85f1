#include "formats/dumped_threads.h"

#include <mutex>

#include "formats/dim3.h"

namespace warptape {
namespace {

constexpr std::size_t kMostFrames = 128;
constexpr std::size_t kLongestSymbol = std::size_t{64} << 10;

unsigned WordsIn(ByteView bytes) { return static_cast<unsigned>(bytes.size() / 4); }

template <typename List>
void SetWords(ByteView words, List out) {
  for (unsigned i = 0; i < out.size(); ++i) {
    out.set(i, static_cast<decltype(out[0])>(Load<std::uint32_t>(words, 4 * std::size_t{i})));
  }
}

capnp::Text::Reader TextOf(const std::string& text) { return {text.c_str(), text.size()}; }

}  // namespace

Stack StackOf(const CoreDump::Warp& warp, const CoreDump::Lane& lane) {
  const bool in_driver =
      (warp.lanes_in_driver >> lane.number & 1) != 0 || lane.exception == CoreDump::kAssert;
  Stack stack;
  for (const std::uint64_t address : lane.stack) {
    const bool returns = in_driver || !stack.empty();
    stack.push_back(
        {.instruction = address - (returns ? kInstructionSize : 0), .address = address});
  }
  return stack;
}

FrameWriter::Frames FrameWriter::Resolve(const Stack& stack) {
  Frames frames;
  for (const StackEntry& entry : stack) {
    for (const Frame& frame : At(entry.instruction)) {
      if (frames.size() == kMostFrames) return frames;
      frames.emplace_back(&frame, entry.address);
    }
  }
  return frames;
}

void FrameWriter::Write(const Frames& frames, capnp::List<schema::Frame>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) {
    const auto& [frame, address] = frames[i];
    schema::Frame::Builder one = out[i];
    one.setAddress(address);
    one.setFunction(TextOf(frame->function));
    one.setFile(TextOf(frame->file));
    one.setLine(frame->line);
    one.setInlined(frame->inlined);
    one.setCodeFunction(TextOf(frame->code_function));
    one.setCodeOffset(frame->code_offset);
  }
}

const std::vector<FrameWriter::Frame>& FrameWriter::At(std::uint64_t instruction) {
  static const std::vector<Frame> kUnknown(1);
  const CodeMap::Function* function = code_ != nullptr ? code_->Holding(instruction) : nullptr;
  if (function == nullptr) return kUnknown;
  instruction -= (instruction - function->address) % kInstructionSize;
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = known_.find(instruction); found != known_.end()) return found->second;
  }
  std::vector<Frame> frames;
  for (SourceFrame& frame : code_->FramesAt(instruction)) {
    frames.push_back({.function = std::move(frame.function),
                      .file = std::string(frame.file),
                      .code_function = std::string(function->name.substr(0, kLongestSymbol)),
                      .line = frame.line,
                      .code_offset = static_cast<std::uint32_t>(instruction - function->address),
                      .inlined = frame.inlined});
  }
  const std::scoped_lock lock(mutex_);
  return known_.try_emplace(instruction, std::move(frames)).first->second;
}

void BlobBatch::Add(ByteView bytes, schema::Blob::Builder blob) {
  blob.setSize(bytes.size());
  const std::uint64_t count = ChunkCount(bytes.size());
  capnp::Data::Builder prints = blob.initChunks(static_cast<unsigned>(count * sizeof(Fingerprint)));
  for (std::uint64_t i = 0; i < count; ++i) {
    const ByteView part = bytes.subspan(i * kChunkSize, ChunkLength(bytes.size(), i));
    const Fingerprint print = FingerprintOf(part);
    std::memcpy(prints.begin() + (i * sizeof print), &print, sizeof print);
    // Neighbouring threads often have the same, and the writer's own check takes a lock.
    if (std::exchange(last_, print) != print && writer_.Claim(print))
      chunks_.push_back({print, part});
  }
}

void BlobBatch::Store() {
  if (!chunks_.empty()) writer_.Store(std::exchange(chunks_, {}), Content::kFile);
}

void WriteThread(const CoreDump::Threads& warp, const CoreDump::Lane& lane,
                 const FrameWriter::Frames& frames, BlobBatch& blobs, schema::Thread::Builder out) {
  SetDim3(out.initThread(), lane.thread);
  FrameWriter::Write(frames, out.initFrames(static_cast<unsigned>(frames.size())));
  SetWords(lane.registers, out.initRegisters(WordsIn(lane.registers)));
  SetWords(lane.predicates, out.initPredicates(WordsIn(lane.predicates)));
  SetWords(warp.uniform_registers, out.initUniformRegisters(WordsIn(warp.uniform_registers)));
  SetWords(warp.uniform_predicates, out.initUniformPredicates(WordsIn(warp.uniform_predicates)));
  if (lane.local_memory.empty()) return;
  out.setLocalAddress(lane.local_address);
  blobs.Add(lane.local_memory, out.initLocalMemory());
}

}  // namespace warptape

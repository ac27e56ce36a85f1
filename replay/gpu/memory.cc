#include "replay/gpu/memory.h"

#include <algorithm>

#include "formats/parallel.h"

namespace warptape::replay {
namespace {

Bytes Download(CUdeviceptr address, std::size_t size) {
  Bytes bytes(size);
  CU_CHECK(cuMemcpyDtoH, bytes.data(), address, size);
  return bytes;
}

Span SpanOf(schema::Buffer::Reader buffer) { return {buffer.getAddress(), buffer.getSize()}; }

}  // namespace

void Memory::Follow(const Cursor& cursor) {
  const std::vector<BufferId> touched = cursor.TouchedSince(followed_);
  if (touched.empty()) return;
  std::vector<const BufferState*> added;
  for (const BufferId id : touched) {
    const BufferState* buffer = cursor.state().Find(id);
    if (buffer == nullptr) {
      if (const auto gone = placed_.extract(id)) Remove(gone.mapped());
    } else if (!buffer->current.empty() && !placed_.contains(id)) {
      added.push_back(buffer);
    }
  }
  Add(added);
  for (ViewObject view : cursor.Views()) {
    view.address = relocations_.Moved(view.address);
    arrays_.Install(view);
  }
}

void Memory::PutBack(const DeviceState& state) {
  Write(Missing(state));
  for (const auto& [id, placed] : placed_) {
    if (placed.staged.array != nullptr) arrays_.Write(Number(id), ArrayContents(*state.Find(id)));
  }
  CU_CHECK(cuCtxSynchronize);
  agent_.NoteWrites();
}

bool Memory::Holds(const DeviceState& state) {
  const auto is_held = [&](const Chunk& chunk) {
    Bytes bytes(ChunkLength(state.Find(chunk.buffer)->size, chunk.index));
    Read(chunk.buffer, chunk.index, chunk.name, bytes);
    return FingerprintOf(bytes) == tracker_->prints(chunk.buffer)[chunk.index];
  };
  return std::ranges::all_of(Missing(state), is_held) &&
         std::ranges::all_of(placed_, [&](const auto& entry) {
           if (entry.second.staged.array == nullptr) return true;
           const Bytes wanted = ArrayContents(*state.Find(entry.first));
           Bytes held(wanted.size());
           arrays_.Read(Number(entry.first), held);
           return held == wanted;
         });
}

void Memory::Patch(const DeviceState& before, schema::Stop::Reader stop) {
  for (const schema::Change::Reader change : stop.getChanges()) {
    const BufferId id{change.getBuffer()};
    const StagedBuffer* staged = Find(id);
    if (staged == nullptr || staged->array != nullptr)
      Refuse("the host changed memory that was not restored");
    const CUdeviceptr address = staged->address + (std::uint64_t{change.getChunk()} * kChunkSize);
    Bytes held = Download(address, ChunkLength(staged->recorded.getSize(), change.getChunk()));
    Bytes old(held.size());
    Bytes now(held.size());
    Read(id, change.getChunk(), before.Find(id)->current.at(change.getChunk()), old);
    Read(id, change.getChunk(), {change.getLow(), change.getHigh()}, now);
    for (std::size_t i = 0; i < held.size(); ++i) held[i] = old[i] != now[i] ? now[i] : held[i];
    CU_CHECK(cuMemcpyHtoD, address, held.data(), held.size());
  }
  CU_CHECK(cuCtxSynchronize);
  agent_.NoteWrites();
}

void Memory::Read(BufferId buffer, std::uint64_t chunk, const Fingerprint& name,
                  std::span<std::byte> out) const {
  const Placed& placed = placed_.at(buffer);
  if (const auto own = placed.replacements.find(name); own != placed.replacements.end()) {
    std::ranges::copy(own->second, out.begin());
    return;
  }
  if (tape_.ReadChunk(name, out)) {
    Refuse(fmt::format(
        "the contents of buffer {} were not kept at that point; 'warptape info' says why",
        Number(buffer)));
  }
  if (placed.staged.array == nullptr)
    relocations_.Apply(out, placed.allocation->getAddress() + (chunk * kChunkSize));
}

const StagedBuffer* Memory::Find(BufferId id) const {
  const auto found = placed_.find(id);
  return found == placed_.end() ? nullptr : &found->second.staged;
}

void Memory::Remove(const Placed& placed) {
  agent_.Remove(placed.staged);
  if (tracker_) tracker_->Remove(BufferId{placed.allocation->getId()});
  if (placed.staged.array != nullptr) {
    arrays_.Remove(placed.allocation->getId());
  } else if (placed.is_global) {
    relocations_.Remove(placed.allocation->getAddress());
  } else {
    space_.Remove(SpanOf(*placed.allocation));
  }
}

void Memory::Add(const std::vector<const BufferState*>& buffers) {
  std::vector<Span> spans;
  std::vector<std::pair<Placed*, Code::Global>> globals;
  for (const BufferState* buffer : buffers) {
    const schema::Buffer::Reader recorded = *buffer->allocation;
    Placed& placed = placed_[buffer->id] = {.allocation = buffer->allocation};
    placed.staged = {.recorded = recorded,
                     .address = recorded.getAddress(),
                     .initialised = recorded.getInitialised() ||
                                    !std::ranges::equal(buffer->current, buffer->baseline())};
    if (recorded.getKind() == schema::Buffer::Kind::ARRAY) {
      placed.staged.array =
          arrays_.Add(recorded.getId(), buffer->size, SettingsOf(recorded.getSettings()));
    } else if (const std::optional<Code::Global> global = code_.Find(recorded)) {
      placed.is_global = true;
      relocations_.Add(SpanOf(recorded), placed.staged.address = global->address);
      globals.emplace_back(&placed, *global);
    } else {
      spans.push_back(SpanOf(recorded));
    }
  }
  Allocate(spans);
  for (const auto& [placed, global] : globals) LearnFromLoader(*placed, global);

  std::vector<StagedBuffer> staged;
  std::vector<Chunk> chunks;
  for (const BufferState* buffer : buffers) {
    Placed& placed = placed_.at(buffer->id);
    if (placed.staged.array == nullptr) {
      if (script_.own_allocations)
        placed.staged.address = relocations_.Moved(Number(buffer->address));
      if (tracker_) tracker_->Add(buffer->id, {placed.staged.address, buffer->size});
    }
    staged.push_back(placed.staged);
    if (script_.fill != 0 && !placed.staged.initialised) {
      Fill(placed);
    } else if (placed.staged.array != nullptr) {
      arrays_.Write(Number(buffer->id), ArrayContents(*buffer));
    } else {
      for (std::uint64_t i = 0; i < buffer->current.size(); ++i)
        chunks.push_back({buffer->id, i, buffer->current[i]});
    }
  }
  Write(chunks);
  CU_CHECK(cuCtxSynchronize);
  agent_.Add(staged);
}

void Memory::Allocate(const std::vector<Span>& spans) {
  if (!script_.own_allocations) return space_.Add(spans);
  // Buffers that touch stay together, or a pointer to the end of one would move with the next.
  for (const Span& span : Cover(spans, 1)) {
    const std::uint64_t misalignment = span.address % 256;
    CUdeviceptr address = 0;
    CU_CHECK(cuMemAlloc, &address, misalignment + span.size);
    relocations_.Add(span, address + misalignment);
  }
}

void Memory::LearnFromLoader(Placed& placed, const Code::Global& global) {
  const std::uint64_t size = placed.allocation->getSize();
  const Bytes loaded = Download(global.in_recorded_module, size);
  const Bytes own =
      global.address == global.in_recorded_module ? loaded : Download(global.address, size);
  Bytes first(size);
  if (!tape_.ReadRange(AsFingerprints(placed.allocation->getBaseline()), size, 0, first)) {
    relocations_.Learn(first, own, [&](std::uint64_t word) { return space_.IsMapped(word); });
  }
  for (std::uint64_t i = 0; own != loaded && i < ChunkCount(size); ++i) {
    const auto chunk = [&](ByteView whole) {
      return whole.subspan(i * kChunkSize, ChunkLength(size, i));
    };
    Bytes& replacement = placed.replacements[FingerprintOf(chunk(loaded))];
    replacement.assign(chunk(own).begin(), chunk(own).end());
  }
}

void Memory::Fill(const Placed& placed) {
  const std::uint64_t words = (placed.allocation->getSize() + 1) / 2;
  const std::uint16_t word = FillWord(script_.fill, BufferId{placed.allocation->getId()});
  if (placed.staged.array == nullptr)
    return CU_CHECK(cuMemsetD16, placed.staged.address, word, words);
  const std::vector<std::uint16_t> rows(words, word);
  arrays_.Write(placed.allocation->getId(), std::as_bytes(std::span(rows)));
}

void Memory::Write(const std::vector<Chunk>& chunks) {
  std::vector<Uploader::Piece> pieces;
  for (const Chunk& chunk : chunks) {
    const Placed& placed = placed_.at(chunk.buffer);
    pieces.push_back({.to = placed.staged.address + (chunk.index * kChunkSize),
                      .size = ChunkLength(placed.allocation->getSize(), chunk.index),
                      .zeros = chunk.name == ZeroChunkFingerprint() && !placed.is_global,
                      .buffer = Number(chunk.buffer)});
  }
  uploader_.Send(pieces, [&](std::size_t i, std::span<std::byte> out) {
    Read(chunks[i].buffer, chunks[i].index, chunks[i].name, out);
  });
}

Bytes Memory::ArrayContents(const BufferState& buffer) const {
  Bytes bytes(buffer.size);
  ParallelFor(buffer.current.size(), 8, [&](std::size_t i) {
    Read(buffer.id, i, buffer.current[i],
         std::span(bytes).subspan(i * kChunkSize, ChunkLength(buffer.size, i)));
  });
  return bytes;
}

std::vector<Memory::Chunk> Memory::Missing(const DeviceState& state) {
  if (!tracker_) {
    tracker_.emplace();
    for (const auto& [id, placed] : placed_) {
      if (placed.staged.array == nullptr)
        tracker_->Add(id, {placed.staged.address, placed.allocation->getSize()});
    }
  }
  tracker_->Sweep();
  std::vector<Chunk> missing;
  for (const auto& [id, placed] : placed_) {
    if (placed.staged.array != nullptr) continue;
    const std::vector<Fingerprint>& wanted = state.Find(id)->current;
    const std::vector<Fingerprint>& held = tracker_->prints(id);
    for (std::uint64_t i = 0; i < wanted.size(); ++i) {
      if (held[i] != wanted[i] || placed.replacements.contains(wanted[i]))
        missing.push_back({id, i, wanted[i]});
    }
  }
  return missing;
}

}  // namespace warptape::replay

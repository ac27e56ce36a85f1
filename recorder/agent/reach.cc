#include "recorder/agent/reach.h"

#include <algorithm>

#include "recorder/agent/session.h"

namespace warptape::agent {
namespace {

using Kind = schema::Buffer::Kind;

template <typename Function>
void ForEachPointee(Buffers& buffers, ByteView bytes, Function function) {
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= bytes.size();
       at += sizeof(std::uint64_t)) {
    const auto word = Load<std::uint64_t>(bytes, at);
    // Most words that are not pointers fail this, which is cheaper than a search.
    if (word >> 20 == 0 || word >> 57 != 0) continue;
    if (Buffer* buffer = buffers.Containing(word)) function(*buffer);
  }
}

class Finder {
 public:
  Finder(Session& session, std::vector<Buffer*>& reach)
      : session_(session), buffers_(session.buffers), reach_(reach) {}

  void Launch(schema::Launch::Reader launch) {
    ForEachPointee(buffers_, AsBytes(launch.getArguments()), [&](Buffer& found) { Add(&found); });
    for (const std::uint64_t global : session_.kernels.GlobalsOf(launch.getKernel())) {
      Add(buffers_.At(global));
    }
    Anything();
    // Managed memory often holds pointers to more of itself, which the host wrote unseen.
    if (std::ranges::count(reach_, Kind::MANAGED, &Buffer::kind) != 0) AddForeign(Kind::MANAGED);
  }

  // What any kernel can use without naming it.
  void Anything() {
    for (Buffer* buffer : buffers_.escaped) Add(buffer);
    for (auto& [array, buffer] : buffers_.arrays()) {
      if (buffer.shadow->kernels_can_write) Add(&buffer);
    }
  }

  void Place(schema::Place::Reader place, bool written) {
    if (place.getKind() == schema::Place::Kind::ARRAY) {
      for (auto& [array, buffer] : buffers_.arrays()) {
        if (written && buffer.id == BufferId{place.getBuffer()}) Add(&buffer);
      }
      return;
    }
    Buffer* buffer = buffers_.Containing(place.getAddress());
    if (buffer == nullptr) return;
    // Pinned memory that only copies use is just the host's memory.
    const bool plain_host = place.getKind() == schema::Place::Kind::HOST && !buffer->region;
    if (!plain_host && (written || buffer->foreign)) Add(buffer);
  }

  void AddForeign(Kind kind) {
    for (Buffer* buffer : buffers_.foreign()) {
      if (buffer->kind == kind) Add(buffer);
    }
  }

 private:
  void Add(Buffer* buffer) {
    // One range of addresses may be mapped in several pieces.
    while (buffer != nullptr && std::exchange(buffer->last_search, search_) != search_) {
      reach_.push_back(buffer);
      if (buffer->kind != Kind::VIRTUAL) return;
      buffer = buffers_.At(buffer->address + buffer->size);
    }
  }

  Session& session_;
  Buffers& buffers_;
  std::vector<Buffer*>& reach_;
  const std::uint64_t search_ = ++buffers_.searches;
};

}  // namespace

bool ReachMatters(Session& session) {
  return session.level != schema::Level::TRACE &&
         (session.reachable || session.contexts.size() > 1 || !session.buffers.foreign().empty() ||
          !session.buffers.arrays().empty());
}

std::vector<Buffer*> ReachOf(Session& session, schema::Operation::Reader operation) {
  std::vector<Buffer*> reach;
  if (operation.isLaunch() && !ReachMatters(session)) return reach;
  Finder finder(session, reach);
  if (operation.isLaunch()) {
    finder.Launch(operation.getLaunch());
  } else if (operation.isMemset()) {
    finder.Place(operation.getMemset().getTo(), true);
  } else if (operation.isCopy()) {
    finder.Place(operation.getCopy().getTo(), true);
    finder.Place(operation.getCopy().getFrom(), false);
  } else {
    finder.Anything();
    finder.AddForeign(Kind::MANAGED);
  }
  return reach;
}

void NoteStoredPointers(Session& session, ByteView bytes) {
  // Tables of pointers are small, and searching bulk data would cost more than copying it.
  constexpr std::size_t kLargestTable = std::size_t{256} << 10;
  if (!ReachMatters(session) || bytes.size() > kLargestTable) return;
  ForEachPointee(session.buffers, bytes, [&](Buffer& buffer) {
    if (buffer.foreign || session.reachable) session.buffers.escaped.insert(&buffer);
  });
}

}  // namespace warptape::agent

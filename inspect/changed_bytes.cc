#include "inspect/changed_bytes.h"

#include <algorithm>

namespace warptape {
namespace {

std::vector<ByteRange> ChangedPieces(const Timeline& timeline, StepIndex step, BufferIndex buffer,
                                     ByteRange range) {
  range.end = std::min(range.end, timeline.buffers[buffer].size);
  std::vector<ByteRange> pieces;
  timeline.ForEachChange(step, [&](const StepChange& change) {
    const ByteRange piece =
        range.Within({change.chunk * kChunkSize, (change.chunk + std::uint64_t{1}) * kChunkSize});
    if (change.buffer == buffer && !piece.empty()) pieces.push_back(piece);
  });
  std::ranges::sort(pieces);
  return pieces;
}

struct Versions {
  std::optional<Gap> Read(const Timeline& timeline, StepIndex step, BufferIndex buffer,
                          ByteRange piece) {
    before.resize(piece.end - piece.begin);
    after.resize(before.size());
    if (auto gap = timeline.ContentsAt(buffer, step).Read(piece.begin, before)) return gap;
    return timeline.ContentsAt(buffer, step + 1).Read(piece.begin, after);
  }

  Bytes before;
  Bytes after;
};

}  // namespace

std::optional<Gap> ForEachChangedPiece(
    const Timeline& timeline, StepIndex step, BufferIndex buffer, ByteRange range,
    const std::function<bool(std::uint64_t, ByteView, ByteView)>& visit) {
  Versions versions;
  for (const ByteRange& piece : ChangedPieces(timeline, step, buffer, range)) {
    if (auto gap = versions.Read(timeline, step, buffer, piece)) return gap;
    if (!visit(piece.begin, versions.before, versions.after)) break;
  }
  return {};
}

ByteRange ChangedHull(const Timeline& timeline, StepIndex step, BufferIndex buffer,
                      ByteRange range) {
  Versions versions;
  const auto narrow = [&](ByteRange piece) {
    if (versions.Read(timeline, step, buffer, piece)) return piece;
    const std::uint64_t start = piece.begin;
    const auto same = [&](std::uint64_t at) {
      return versions.before[at - start] == versions.after[at - start];
    };
    while (!piece.empty() && same(piece.begin)) ++piece.begin;
    while (!piece.empty() && same(piece.end - 1)) --piece.end;
    return piece;
  };
  std::vector<ByteRange> pieces = ChangedPieces(timeline, step, buffer, range);
  ByteRange hull;
  std::size_t next = 0;
  while (hull.empty() && next < pieces.size()) hull = narrow(pieces[next++]);
  for (; pieces.size() > next; pieces.pop_back()) {
    if (const ByteRange last = narrow(pieces.back()); !last.empty()) return {hull.begin, last.end};
  }
  return hull;
}

}  // namespace warptape

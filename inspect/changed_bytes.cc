#include "inspect/changed_bytes.h"

#include <algorithm>

namespace warptape {
namespace {

std::vector<ByteRange> ChangedPieces(const Timeline& timeline, StepIndex step, BufferIndex buffer,
                                     ByteRange range) {
  range.end = std::min(range.end, timeline.buffers[buffer].size);
  const auto first = timeline.changes.begin() + timeline.steps[step].first_change;
  const auto last = first + timeline.steps[step].change_count;
  const auto place = [](const StepChange& change) {
    return std::pair<BufferIndex, std::uint64_t>(change.buffer, change.chunk);
  };
  std::vector<ByteRange> pieces;
  for (auto change = std::ranges::lower_bound(
           first, last, std::pair<BufferIndex, std::uint64_t>(buffer, range.begin / kChunkSize), {},
           place);
       change != last && change->buffer == buffer; ++change) {
    const std::uint64_t start = change->chunk * kChunkSize;
    const ByteRange piece = range.Within({start, start + kChunkSize});
    if (piece.empty()) break;
    pieces.push_back(piece);
  }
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

ByteRange DifferingHull(ByteView a, ByteView b) {
  ByteRange hull{0, a.size()};
  for (const std::size_t stride : {512U, 1U}) {
    const auto skips = [&](std::uint64_t at) {
      return hull.end - hull.begin >= stride && a[at] == b[at] &&
             (stride == 1 || std::memcmp(&a[at], &b[at], stride) == 0);
    };
    while (skips(hull.begin)) hull.begin += stride;
    while (skips(hull.end - stride)) hull.end -= stride;
  }
  return hull;
}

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
    const ByteRange hull = DifferingHull(versions.before, versions.after);
    return ByteRange{piece.begin + hull.begin, piece.begin + hull.end};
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

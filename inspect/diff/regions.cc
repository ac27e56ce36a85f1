#include "inspect/diff/regions.h"

#include <algorithm>
#include <map>
#include <set>

namespace warptape {
namespace {

// The sorted chunks of each buffer that a step changed.
using ChangedChunks = std::map<BufferIndex, std::vector<std::uint64_t>>;

ChangedChunks ChangesOf(const Timeline& run, StepIndex step) {
  ChangedChunks chunks;
  run.ForEachChange(
      step, [&](const StepChange& change) { chunks[change.buffer].push_back(change.chunk); });
  return chunks;
}

// Ends each region where the next one in its buffer starts, in either run. Of two with one start,
// the earlier stays.
void Separate(std::vector<PairedRegion>& regions) {
  Both<std::set<Location>> starts;
  std::erase_if(regions, [&](const PairedRegion& region) {
    const bool repeated =
        starts[kA].contains(region.start[kA]) && starts[kB].contains(region.start[kB]);
    for (const std::size_t side : kSides) starts[side].insert(region.start[side]);
    return repeated;
  });
  for (PairedRegion& region : regions) {
    for (const std::size_t side : kSides) {
      const Location& start = region.start[side];
      const auto next = starts[side].upper_bound(start);
      if (next == starts[side].end() || next->buffer != start.buffer) continue;
      region.size = std::min(region.size, next->offset - start.offset);
    }
  }
}

std::vector<PairedRegion> CandidateRegions(const Pairing& pairing, Steps steps,
                                           std::vector<Link> links,
                                           const Both<ChangedChunks>& changes) {
  // Where two arguments are one pointer, the one that can be written through names it.
  std::ranges::stable_partition(
      links, [](const Link& link) { return !link.ends[kA].parameter->is_const; });
  const bool transfer = pairing.run(kA).routine(steps[kA]).is_transfer();
  Both<std::set<BufferIndex>> rearranged;
  std::vector<PairedRegion> regions;
  for (Link& link : links) {
    if (link.relocated) {
      for (const std::size_t side : kSides) rearranged[side].insert(link.ends[side].buffer);
    } else {
      // Any other mismatch is the program's doing, so the same places are compared in both runs.
      link.ends[kB].buffer = pairing.BufferPartner(kA, link.ends[kA].buffer);
      link.ends[kB].offset = link.ends[kA].offset;
      if (link.ends[kB].buffer == kNoIndex ||
          link.ends[kB].offset >= pairing.buffer(kB, link.ends[kB].buffer).size) {
        continue;
      }
    }
    const Allocation& buffer = pairing.buffer(kA, link.ends[kA].buffer);
    if (transfer && !buffer.slab && !link.relocated) continue;
    regions.push_back(LinkRegion(pairing, link));
    if (transfer) {
      regions.back().name = fmt::format("{:#x}", buffer.address + link.ends[kA].offset);
      regions.back().label = fmt::format("{} + {}", buffer.Label(), link.ends[kA].offset);
    }
  }
  for (const std::size_t side : kSides) {
    for (const auto& [buffer, chunks] : changes[side]) {
      Both<BufferIndex> both{};
      both[side] = buffer;
      both[1 - side] = pairing.BufferPartner(side, buffer);
      if (both[1 - side] == kNoIndex || rearranged[kA].contains(both[kA]) ||
          rearranged[kB].contains(both[kB])) {
        continue;
      }
      regions.push_back(WholeRegion(pairing, both));
    }
  }
  Separate(regions);
  return regions;
}

bool ChangedOutside(const Timeline& run, StepIndex step, BufferIndex buffer,
                    std::vector<ByteRange> covered) {
  std::ranges::sort(covered);
  covered.push_back({run.buffers[buffer].size, run.buffers[buffer].size});
  std::uint64_t done = 0;
  for (const ByteRange& range : covered) {
    if (done < range.begin && !ChangedHull(run, step, buffer, {done, range.begin}).empty()) {
      return true;
    }
    done = std::max(done, range.end);
  }
  return false;
}

}  // namespace

bool SameChanges(const Pairing& pairing, Steps steps, const std::vector<Link>& links) {
  const Step& a = pairing.run(kA).steps[steps[kA]];
  const Step& b = pairing.run(kB).steps[steps[kB]];
  if (a.change_count != b.change_count) return false;
  if (a.change_count != 0 && std::ranges::any_of(links, &Link::relocated)) return false;
  for (std::uint32_t i = 0; i < a.change_count; ++i) {
    const StepChange& x = pairing.run(kA).changes[a.first_change + i];
    const StepChange& y = pairing.run(kB).changes[b.first_change + i];
    if (x.fingerprint != y.fingerprint || x.chunk != y.chunk ||
        pairing.BufferPartner(kA, x.buffer) != y.buffer) {
      return false;
    }
  }
  return true;
}

StepRegions RegionsOf(const Pairing& pairing, Steps steps, const std::vector<Link>& links) {
  Both<ChangedChunks> changes{ChangesOf(pairing.run(kA), steps[kA]),
                              ChangesOf(pairing.run(kB), steps[kB])};
  Both<std::map<BufferIndex, std::vector<ByteRange>>> covered;
  StepRegions result;
  for (PairedRegion& region : CandidateRegions(pairing, steps, links, changes)) {
    std::vector<ByteRange> parts;
    for (const std::size_t side : kSides) {
      const auto [buffer, start] = region.start[side];
      const ByteRange whole{start, start + region.size};
      covered[side][buffer].push_back(whole);
      const auto chunks = changes[side].find(buffer);
      if (chunks == changes[side].end()) continue;
      for (const std::uint64_t chunk : chunks->second) {
        const ByteRange part = whole.Within({chunk * kChunkSize, (chunk + 1) * kChunkSize});
        if (!part.empty()) parts.push_back({part.begin - start, part.end - start});
      }
    }
    if (!parts.empty()) result.changed.emplace_back(std::move(region), std::move(parts));
  }
  for (const std::size_t side : kSides) {
    for (const auto& [buffer, chunks] : changes[side]) {
      if (ChangedOutside(pairing.run(side), steps[side], buffer, covered[side][buffer])) {
        result.uncovered.emplace_back(side, buffer);
      }
    }
  }
  return result;
}

PairedRegion WholeRegion(const Pairing& pairing, Both<BufferIndex> buffers) {
  const Allocation& a = pairing.buffer(kA, buffers[kA]);
  const Allocation& b = pairing.buffer(kB, buffers[kB]);
  return {.start = {Location{buffers[kA]}, Location{buffers[kB]}},
          .size = std::min(a.size, b.size),
          .name = a.Name(),
          .label = a.Label(),
          .type = a.type != nullptr ? a.type : b.type};
}

PairedRegion LinkRegion(const Pairing& pairing, const Link& link) {
  const auto& [a, b] = link.ends;
  PairedRegion region = WholeRegion(pairing, {a.buffer, b.buffer});
  region.start = {a, b};
  region.size = std::min(pairing.buffer(kA, a.buffer).size - a.offset,
                         pairing.buffer(kB, b.buffer).size - b.offset);
  region.name = a.Name();
  region.label = fmt::format("argument {}", region.name.substr(3));
  if (!a.parameter->name.empty()) region.label += fmt::format(" ({})", a.parameter->name);
  if (b.type() != nullptr) region.type = b.type();
  if (a.type() != nullptr) region.type = a.type();
  return region;
}

Comparison ComparisonOf(const Pairing& pairing, const PairedRegion& region, Steps now,
                        std::optional<Steps> since) {
  const auto operand = [&](std::size_t side) {
    const auto [buffer, start] = region.start[side];
    Operand result{.now = pairing.run(side).ContentsAt(buffer, now[side]), .start = start};
    if (since) result.before = pairing.run(side).ContentsAt(buffer, (*since)[side]);
    return result;
  };
  Comparison comparison{.a = operand(kA),
                        .b = operand(kB),
                        .size = region.size,
                        .same_target = [&pairing](std::uint64_t a, std::uint64_t b) {
                          return pairing.SameTarget(a, b);
                        }};
  if (region.type != nullptr) comparison.type = *region.type;
  return comparison;
}

}  // namespace warptape

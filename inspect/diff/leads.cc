#include "inspect/diff/leads.h"

#include <algorithm>
#include <bit>

namespace warptape {
namespace {

std::set<BufferIndex> ChangedBuffers(const Timeline& run, StepIndex step) {
  std::set<BufferIndex> buffers;
  run.ForEachChange(step, [&](const StepChange& change) { buffers.insert(change.buffer); });
  return buffers;
}

// What a step changed from one of its pointers up to its next.
ByteRange ChangedThrough(const Timeline& run, StepIndex step, Location place) {
  AddressMap addresses(run);
  return ChangedHull(run, step, place.buffer,
                     {place.offset, NextAbove(addresses.PointersOf(step), place)});
}

}  // namespace

void Leads::AddTaint(Taint taint) {
  const Location start = taint.region.start[kA];
  const auto [entry, added] = taints_.try_emplace(start, taint);
  if (added) return Watch(start.buffer);
  Taint& old = entry->second;
  // What the new difference does not cover of the old one is still there.
  if (taint.extent.Within(old.extent) != old.extent && !pairing_.buffer(kA, start.buffer).slab) {
    taint.kind = std::max(taint.kind, old.kind);
    taint.extent = {std::min(taint.extent.begin, old.extent.begin),
                    std::max(taint.extent.end, old.extent.end)};
    taint.steps = old.steps;
  }
  old = std::move(taint);
}

void Leads::AddUnpaired(std::size_t side, StepIndex step, Steps now) {
  const Timeline& run = pairing_.run(side);
  std::set<BufferIndex> changed = ChangedBuffers(run, step);
  std::optional<Pointer> destination;
  for (const Pointer& pointer : addresses_[side].PointersOf(step)) {
    if (run.routine(step).is_transfer() && !pointer.parameter->is_const) {
      destination = pointer;
      changed.insert(pointer.buffer);
    }
    if (run.buffers[pointer.buffer].slab && changed.contains(pointer.buffer)) {
      in_slabs_[side][pointer] = step;
    }
  }
  now[side] = step;
  for (const BufferIndex buffer : changed) {
    Both<BufferIndex> both{};
    both[side] = buffer;
    both[1 - side] = pairing_.BufferPartner(side, buffer);
    if (both[1 - side] == kNoIndex || pairing_.buffer(kA, both[kA]).slab ||
        pairing_.buffer(kB, both[kB]).slab) {
      continue;
    }
    const auto [entry, added] = unsettled_.try_emplace(both[kA]);
    Unsettled& lead = entry->second;
    if (added) lead = {.region = WholeRegion(pairing_, both), .since = now};
    Watch(both[kA]);
    lead.culprits[side] = std::min(lead.culprits[side], step);
    lead.since[side] = std::min(lead.since[side], step);
    if (destination && destination->buffer == buffer) {
      const Transfer transfer = run.transfer(step);
      lead.covered.push_back({destination->offset, destination->offset + transfer.width});
    }
  }
}

void Leads::Rewritten(Steps steps, const std::vector<Link>& links) {
  if (unsettled_.empty() && in_slabs_[kA].empty() && in_slabs_[kB].empty()) return;
  std::set<BufferIndex> changed = ChangedBuffers(pairing_.run(kA), steps[kA]);
  for (const BufferIndex buffer : ChangedBuffers(pairing_.run(kB), steps[kB])) {
    changed.insert(pairing_.BufferPartner(kB, buffer));
  }
  for (const BufferIndex buffer : changed) {
    const auto entry = unsettled_.find(buffer);
    // Looking ever more rarely keeps a lasting difference from being read at every step.
    if (entry == unsettled_.end() || !std::has_single_bit(++entry->second.rewrites)) continue;
    const Unsettled& lead = entry->second;
    const Difference now = Compare(ComparisonOf(pairing_, lead.region, After(steps), lead.since));
    if (now.count == 0 && !now.missing) unsettled_.erase(entry);
  }
  for (const Link& link : links) {
    for (const std::size_t side : kSides) {
      const Location place = link.ends[side];
      const auto entry = in_slabs_[side].find(place);
      if (entry == in_slabs_[side].end()) continue;
      const ByteRange start{place.offset, place.offset + kAllocatorAlignment};
      if (!ChangedHull(pairing_.run(side), steps[side], place.buffer, start).empty()) {
        in_slabs_[side].erase(entry);
      }
    }
  }
}

void Leads::Watch(BufferIndex buffer) {
  if (!pairing_.buffer(kA, buffer).kernel_argument) open_to_all_.insert(buffer);
}

std::vector<BufferIndex> Leads::InReach(const std::vector<Link>& links) const {
  std::vector<BufferIndex> buffers(open_to_all_.begin(), open_to_all_.end());
  for (const Link& link : links) {
    const auto place = std::ranges::lower_bound(buffers, link.ends[kA].buffer);
    if (place == buffers.end() || *place != link.ends[kA].buffer) {
      buffers.insert(place, link.ends[kA].buffer);
    }
  }
  return buffers;
}

bool Leads::MayRead(Steps steps, const std::vector<Link>& links, Location start,
                    std::uint64_t end) const {
  const Allocation& buffer = pairing_.buffer(kA, start.buffer);
  if (!buffer.LiveAt(steps[kA])) return false;
  // Globals, and buffers that only pointers in memory reach, are open to any kernel.
  if (!buffer.kernel_argument && pairing_.run(kA).routine(steps[kA]).action == Action::kLaunch) {
    return true;
  }
  return std::ranges::any_of(links, [&](const Link& link) {
    const Pointer& pointer = link.ends[kA];
    return pointer.buffer == start.buffer &&
           (!buffer.slab || (start.offset <= pointer.offset && pointer.offset < end));
  });
}

std::vector<const Taint*> Leads::TaintsFor(Steps steps, const std::vector<Link>& links,
                                           Reach reach) const {
  std::vector<const Taint*> found;
  for (const BufferIndex buffer : InReach(links)) {
    for (auto entry = taints_.lower_bound({buffer});
         entry != taints_.end() && entry->first.buffer == buffer; ++entry) {
      const auto& [start, taint] = *entry;
      const Location from{buffer, reach == Reach::kFar ? 0 : start.offset};
      if (MayRead(steps, links, from, start.offset + taint.extent.end)) found.push_back(&taint);
    }
  }
  return found;
}

std::vector<Unsettled> Leads::UnsettledFor(Steps steps, const std::vector<Link>& links) const {
  std::vector<Unsettled> found;
  for (const BufferIndex buffer : InReach(links)) {
    const auto lead = unsettled_.find(buffer);
    if (lead != unsettled_.end() && MayRead(steps, links, {buffer}, UINT64_MAX)) {
      found.push_back(lead->second);
    }
  }
  for (const Link& link : links) {
    Unsettled lead{.region = LinkRegion(pairing_, link), .since = steps};
    for (const std::size_t side : kSides) {
      const Location place = link.ends[side];
      const auto entry = in_slabs_[side].find(place);
      if (entry == in_slabs_[side].end()) continue;
      const ByteRange changed = ChangedThrough(pairing_.run(side), entry->second, place);
      if (changed.empty()) continue;
      lead.culprits[side] = entry->second;
      lead.covered.push_back({changed.begin - place.offset, changed.end - place.offset});
    }
    if (lead.covered.empty()) continue;
    lead.region.name = fmt::format(
        "{:#x}", pairing_.buffer(kA, link.ends[kA].buffer).address + link.ends[kA].offset);
    lead.region.label = "the memory at " + lead.region.name;
    found.push_back(std::move(lead));
  }
  return found;
}

void Leads::Settle(const Unsettled& lead, ByteRange extent) {
  AddTaint({Taint::Kind::kDiverged, lead.region, extent, lead.since});
  for (const std::size_t side : kSides) in_slabs_[side].erase(lead.region.start[side]);
  unsettled_.erase(lead.region.start[kA].buffer);
}

}  // namespace warptape

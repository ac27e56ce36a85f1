#include "inspect/diff/pairing.h"

#include <algorithm>
#include <map>

namespace warptape {

Pairing::Pairing(const Runs& runs)
    : runs_(runs), steps_(Align(runs)), addresses_{AddressMap(*runs[kA]), AddressMap(*runs[kB])} {
  for (const std::size_t side : kSides) buffers_[side].assign(runs[side]->buffers.size(), kNoIndex);
  const auto unpaired = [&](std::size_t side, BufferIndex index) {
    return buffers_[side][index] == kNoIndex && buffer(side, index).name.empty();
  };
  // The walks below can end once each buffer that they could pair has its partner.
  auto wanting = [&, next = BufferIndex{0}]() mutable {
    const std::size_t count = buffers_[kA].size();
    while (next < count && (!unpaired(kA, next) || buffer(kA, next).role == 0)) ++next;
    return next < count;
  };
  // Launches say more about a buffer's role than copies do, so they choose first.
  for (const bool transfers : {false, true}) {
    if (transfers) PairLeftovers(/*named=*/true);
    for (StepIndex a = 0; a < run(kA).end() && wanting(); ++a) {
      const StepIndex b = steps_[kA][a];
      if (b == kNoIndex || run(kA).routine(a).is_transfer() != transfers) continue;
      FindLinks({a, b});
      Resolve(unpaired);
    }
  }
  PairLeftovers(/*named=*/false);
}

Pairing::Pairing(const Runs& runs, std::span<const Steps> pairs)
    : runs_(runs), addresses_{AddressMap(*runs[kA]), AddressMap(*runs[kB])}, partial_(true) {
  for (const std::size_t side : kSides) {
    steps_[side].assign(runs[side]->end(), kNoIndex);
    buffers_[side].assign(runs[side]->buffers.size(), kNoIndex);
  }
  for (const auto& [a, b] : pairs) {
    if (steps_[kA][a] != kNoIndex) continue;
    steps_[kA][a] = b;
    steps_[kB][b] = a;
  }
  std::map<BufferId, BufferIndex> numbered;
  for (BufferIndex b = 0; b < buffers_[kB].size(); ++b) numbered[buffer(kB, b).id] = b;
  for (BufferIndex a = 0; a < buffers_[kA].size(); ++a) {
    const auto b = numbered.find(buffer(kA, a).id);
    if (b == numbered.end()) continue;
    buffers_[kA][a] = b->second;
    buffers_[kB][b->second] = a;
  }
}

const std::vector<Link>& Pairing::Visit(Steps steps) {
  FindLinks(steps);
  Resolve([&](std::size_t side, BufferIndex index) {
    if (partial_) return false;
    const BufferIndex partner = buffers_[side][index];
    return partner == kNoIndex || buffer(1 - side, partner).freed <= steps[1 - side];
  });
  return links_;
}

void Pairing::MoveTo(Steps moments) {
  for (const std::size_t side : kSides) addresses_[side].MoveTo(moments[side]);
}

void Pairing::FindLinks(Steps steps) {
  links_.clear();
  const std::span<const Pointer> in_a = addresses_[kA].PointersOf(steps[kA]);
  std::span<const Pointer> in_b = addresses_[kB].PointersOf(steps[kB]);
  const bool same_layout = SameLayout(run(kA).routine(steps[kA]), run(kB).routine(steps[kB]));
  for (const Pointer& a : in_a) {
    // Where a parameter was added or removed, sizes have to tell which pointer is which.
    const auto b = std::ranges::find_if(in_b, [&](const Pointer& candidate) {
      return same_layout ? candidate.position == a.position
                         : buffer(kB, candidate.buffer).size == buffer(kA, a.buffer).size;
    });
    if (b == in_b.end()) continue;
    links_.push_back({.ends = {a, *b}});
    in_b = {b + 1, in_b.end()};
  }
}

template <typename IsFree>
void Pairing::Resolve(IsFree is_free) {
  for (Link& link : links_) {
    const auto& [a, b] = link.ends;
    // A struct's padding can hold a stale pointer, so there only an exact likeness counts.
    const bool credible =
        !a.parameter->is_aggregate() ||
        (a.offset == b.offset && buffer(kA, a.buffer).size == buffer(kB, b.buffer).size);
    if (credible && is_free(kA, a.buffer) && is_free(kB, b.buffer)) {
      buffers_[kA][a.buffer] = b.buffer;
      buffers_[kB][b.buffer] = a.buffer;
    }
    link.same = buffers_[kA][a.buffer] == b.buffer && a.offset == b.offset;
    link.relocated = !link.same && Relocated({a, b});
  }
}

bool Pairing::Relocated(const Both<Location>& ends) const {
  return (buffer(kA, ends[kA].buffer).slab || buffer(kB, ends[kB].buffer).slab) &&
         (ends[kA].offset - ends[kB].offset) % kAllocatorAlignment == 0;
}

// Globals go by their names. Buffers that no step is given, which only pointers in memory reach, go
// by their sizes and their order.
void Pairing::PairLeftovers(bool named) {
  std::map<std::pair<std::string, std::uint64_t>, Both<std::vector<BufferIndex>>> alike;
  for (const std::size_t side : kSides) {
    for (BufferIndex index = 0; index < buffers_[side].size(); ++index) {
      const Allocation& candidate = buffer(side, index);
      if (buffers_[side][index] != kNoIndex) continue;
      if (named ? candidate.name.empty() : candidate.role != 0) continue;
      alike[{StableName(candidate.name), named ? 0 : candidate.size}][side].push_back(index);
    }
  }
  for (const auto& [likeness, group] : alike) {
    for (std::size_t i = 0; i < std::min(group[kA].size(), group[kB].size()); ++i) {
      buffers_[kA][group[kA][i]] = group[kB][i];
      buffers_[kB][group[kB][i]] = group[kA][i];
    }
  }
}

bool Pairing::SameTarget(std::uint64_t a, std::uint64_t b) const {
  // No process has an address this high, which rules out most data at once.
  if ((a | b) >> 57 != 0) return false;
  // The second round is for pointers just past a buffer's end.
  for (const std::uint64_t back : {0U, 1U}) {
    const std::optional<Location> in_a = addresses_[kA].Find(a - back);
    const std::optional<Location> in_b = in_a ? addresses_[kB].Find(b - back) : std::nullopt;
    if (!in_b) continue;
    const BufferIndex partner = buffers_[kA][in_a->buffer];
    const bool both_lone = partner == kNoIndex && buffers_[kB][in_b->buffer] == kNoIndex;
    if ((partner == in_b->buffer || both_lone) && in_a->offset == in_b->offset) return true;
    if (Relocated({*in_a, *in_b})) return true;
  }
  return false;
}

bool LookLikeHostAddresses(std::uint64_t a, std::uint64_t b) {
  // Linux puts a program and its heap near 0x55..., and mappings and stacks near 0x7f.... It moves
  // stacks by multiples of 16 bytes, and the rest by whole pages.
  const auto in = [&](std::uint64_t low, std::uint64_t high) {
    return std::min(a, b) >> 32 >= low && std::max(a, b) >> 32 < high;
  };
  if (in(0x7ffc, 0x8000)) return (a - b) % 16 == 0;
  return (in(0x5555, 0x6556) || in(0x7000, 0x8000)) && (a - b) % 4096 == 0;
}

}  // namespace warptape

// Two operations with nothing ordering them, of which one changed bytes that the other changed,
// copied or was given. The recorded order decides, so it is found even where the run came out
// right.
#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "inspect/address_map.h"
#include "inspect/changed_bytes.h"
#include "inspect/check/check.h"
#include "inspect/check/ordering.h"

namespace warptape {
namespace {

// For each buffer and stream. It keeps the time linear where streams never wait for each other.
constexpr std::size_t kUsesRemembered = 64;
// For each buffer. Beyond this many, streams that the host has waited for are forgotten.
constexpr std::size_t kIdleStreamsRemembered = 64;
constexpr ByteRange kEverything{0, UINT64_MAX};

// What one step did with one buffer.
struct Use {
  StepIndex step = 0;
  // What a copy or memset covered. Rows with gaps between them go by their changes instead.
  ByteRange covered;
  ByteRange copied;
  bool changed = false;
  // Where a launch's pointers point.
  std::vector<std::uint64_t> given;
  // From the first byte that it wrote to the last. Found when first needed.
  mutable std::optional<ByteRange> hull;
};

using Uses = std::list<Use>;

class Conflicts {
 public:
  Conflicts(const Timeline& run, BufferIndex buffer) : run_(run), buffer_(buffer) {}

  // Says how `other` depends on bytes that `writer` wrote, and sets `bytes` to them. `beside` is
  // all that other's stream did with the buffer.
  std::optional<std::string_view> Between(const Use& writer, const Use& other, const Uses& beside,
                                          ByteRange& bytes) const {
    if (Hull(writer).empty()) return {};
    if (bytes = Written(writer, other.copied); !bytes.empty()) return "copies";
    if (bytes = WrittenByBoth(writer, other); !bytes.empty()) return "also changes";
    const bool slab = run_.buffers[buffer_].slab;
    for (const std::uint64_t pointer : other.given) {
      // A pointer has no length. It counts if the writer had the same one, or wrote right at it.
      ByteRange reach{pointer, pointer + 1};
      if (std::ranges::count(writer.given, pointer) != 0 || (!slab && pointer == 0)) {
        const auto next = std::ranges::upper_bound(writer.given, pointer);
        reach.end = next == writer.given.end() || !slab ? UINT64_MAX : *next;
      }
      bytes = Hull(writer).Within(reach);
      if (bytes.empty() || !Written(other, slab ? reach : kEverything).empty()) continue;
      // Streams that each fill their own part of a buffer often all get its start.
      const auto elsewhere = [&](const Use& use) {
        return !Hull(use).empty() && Hull(use).Within(Hull(writer)).empty();
      };
      if (!slab && std::ranges::any_of(beside, elsewhere)) continue;
      bytes = Written(writer, {pointer, reach.end == pointer + 1 ? UINT64_MAX : reach.end});
      if (!bytes.empty()) return "is given";
    }
    return {};
  }

 private:
  [[nodiscard]] ByteRange Hull(const Use& use) const {
    if (!use.hull) {
      use.hull = use.changed ? ChangedHull(run_, use.step, buffer_, kEverything) : use.covered;
    }
    return *use.hull;
  }

  [[nodiscard]] ByteRange Written(const Use& use, ByteRange range) const {
    range = range.Within(Hull(use));
    return use.changed && !range.empty() ? ChangedHull(run_, use.step, buffer_, range) : range;
  }

  [[nodiscard]] ByteRange WrittenByBoth(const Use& a, const Use& b) const {
    const ByteRange common = Hull(a).Within(Hull(b));
    if (common.empty() || !a.changed || !b.changed) return Written(a.changed ? a : b, common);
    ByteRange both;
    const auto scan = [&](std::uint64_t start, ByteView a_before, ByteView a_after) {
      const auto compare = [&](std::uint64_t, ByteView b_before, ByteView b_after) {
        for (std::size_t i = 0; i < a_after.size(); ++i) {
          if (a_before[i] == a_after[i] || b_before[i] == b_after[i]) continue;
          both = {both.empty() ? start + i : both.begin, start + i + 1};
        }
        return true;
      };
      ForEachChangedPiece(run_, b.step, buffer_, {start, start + a_after.size()}, compare);
      return true;
    };
    ForEachChangedPiece(run_, a.step, buffer_, common, scan);
    return both;
  }

  const Timeline& run_;
  BufferIndex buffer_;
};

class UnorderedFinder {
 public:
  UnorderedFinder(const Timeline& run, CheckReport& report) : run_(run), report_(report) {}

  void Run() {
    for (EventStream events(run_.tape()); events.Next();) {
      if (events.event().isOrder()) ordering_.Take(events.event().getOrder());
      if (!events.event().isOperation()) continue;
      const StepIndex step = run_.StepOf(events.operation_id());
      if (step == kNoIndex) continue;
      ordering_.Take(step, events.event().getOperation());
      for (auto& [buffer, use] : UsesOf(step)) Take(buffer, std::move(use));
      for (; freed_ < run_.frees.size() && run_.buffers[run_.frees[freed_]].freed <= step;
           ++freed_) {
        uses_.erase(run_.frees[freed_]);
      }
    }
  }

 private:
  std::map<BufferIndex, Use> UsesOf(StepIndex step) {
    std::map<BufferIndex, Use> uses;
    for (const Pointer& pointer : addresses_.PointersOf(step)) {
      Use& use = uses[pointer.buffer];
      if (!run_.routine(step).is_transfer()) {
        use.given.insert(std::ranges::upper_bound(use.given, pointer.offset), pointer.offset);
        continue;
      }
      const Transfer transfer = run_.transfer(step);
      const bool source = pointer.parameter->is_const;
      const std::uint64_t extent = transfer.Extent(source ? transfer.from : transfer.to);
      if (extent == transfer.width * transfer.height * transfer.depth) {
        (source ? use.copied : use.covered) = {pointer.offset, pointer.offset + extent};
      }
    }
    // Writes that took no call are on no stream.
    if (run_.routine(step).is_transfer() && run_.transfer(step).width == 0) return {};
    // Changes count only where they are surely this step's, and known to the byte.
    if (run_.tape().definitions().run.getLevel() == schema::Level::FULL &&
        !run_.steps[step].overlapped && !run_.steps[step].spans) {
      run_.ForEachChange(step, [&](const StepChange& change) {
        Use& use = uses[change.buffer];
        use.changed = use.covered.empty();
      });
    }
    for (auto& [buffer, use] : uses) use.step = step;
    return uses;
  }

  void Take(BufferIndex buffer, Use use) {
    std::map<std::uint32_t, Uses>& streams = uses_[buffer];
    if (streams.size() > kIdleStreamsRemembered) {
      std::erase_if(streams,
                    [&](const auto& entry) { return ordering_.Awaited(entry.second.back().step); });
    }
    Uses& own = streams[run_.steps[use.step].stream];
    if (own.size() == kUsesRemembered) own.pop_front();
    const Use& newest = own.emplace_back(std::move(use));
    for (const auto& [stream, uses] : streams) {
      for (auto earlier = uses.rbegin(); earlier != uses.rend(); ++earlier) {
        if (earlier->step == newest.step) continue;
        if (ordering_.Settled(earlier->step)) break;
        if (!ordering_.Precedes(earlier->step)) Judge(buffer, *earlier, uses, newest, own);
      }
    }
  }

  void Judge(BufferIndex buffer, const Use& earlier, const Uses& beside_earlier, const Use& later,
             const Uses& beside_later) {
    const std::uint64_t pair = run_.routine(earlier.step).key + run_.routine(later.step).key;
    if (reported_.contains(pair)) return;
    const Conflicts conflicts(run_, buffer);
    ByteRange bytes;
    auto how = conflicts.Between(earlier, later, beside_later, bytes);
    const bool earlier_wrote = how.has_value();
    if (!how) how = conflicts.Between(later, earlier, beside_earlier, bytes);
    if (!how) return;
    reported_.insert(pair);
    Finding finding{.kind = Finding::Kind::kUnordered,
                    .step = run_.NameOf(later.step),
                    .other = run_.NameOf(earlier.step),
                    .buffer = run_.buffers[buffer].Name(),
                    .index = bytes.begin};
    const auto who = [&](bool is_earlier) {
      return fmt::format("{} on stream {}", (is_earlier ? *finding.other : finding.step).Brief(),
                         run_.steps[(is_earlier ? earlier : later).step].stream);
    };
    finding.text =
        fmt::format("{} changes bytes {} to {} of {}, which {} {}", who(earlier_wrote), bytes.begin,
                    bytes.end - 1, run_.buffers[buffer].Label(), who(!earlier_wrote), *how);
    report_.findings.push_back(std::move(finding));
  }

  const Timeline& run_;
  CheckReport& report_;
  Ordering ordering_{run_};
  AddressMap addresses_{run_};
  std::map<BufferIndex, std::map<std::uint32_t, Uses>> uses_;
  std::size_t freed_ = 0;
  std::set<std::uint64_t> reported_;
};

}  // namespace

void FindUnordered(const Timeline& run, CheckReport& report) {
  // One stream orders all its work, but for the nodes of a graph.
  const auto in_line = [&](const Step& step) {
    return step.stream == run.steps.front().stream && !step.in_graph;
  };
  if (!std::ranges::all_of(run.steps, in_line)) UnorderedFinder(run, report).Run();
}

}  // namespace warptape

// Memory that may differ between two runs for a reason already seen. When a later step's results
// differ, these say whether it merely inherited that.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "inspect/diff/regions.h"

namespace warptape {

// A region that paired steps left different.
struct Taint {
  enum class Kind : std::uint8_t {
    kStale,     // A copy of bytes that nothing wrote.
    kAccepted,  // Within the tolerance or the noise, or ignored.
    kDiverged,
  };
  Kind kind = Kind::kStale;
  PairedRegion region;
  ByteRange extent;
  Steps steps{};
};

// A region that steps without partners changed. It matters only if the runs end up differing there.
struct Unsettled {
  PairedRegion region;
  // The first such step of each run, or kNoIndex; and the moments before both.
  Steps culprits{kNoIndex, kNoIndex};
  Steps since{};
  // What such copies and memsets covered, whether or not that changed it.
  std::vector<ByteRange> covered;
  std::uint64_t rewrites = 0;
};

class Leads {
 public:
  explicit Leads(const Pairing& pairing)
      : pairing_(pairing), addresses_{AddressMap(pairing.run(kA)), AddressMap(pairing.run(kB))} {}

  void AddTaint(Taint taint);
  void AddUnpaired(std::size_t side, StepIndex step, Steps now);
  // Forgets unpaired changes that these paired steps have overwritten.
  void Rewritten(Steps steps, const std::vector<Link>& links);

  // How far into a slab a step is taken to read: only what begins at or before its pointers, or
  // also all that lies after them, since nothing says where a tensor ends.
  enum class Reach : std::uint8_t { kNear, kFar };

  // What a step with these links may have read. It may have been overwritten since.
  [[nodiscard]] std::vector<const Taint*> TaintsFor(Steps steps, const std::vector<Link>& links,
                                                    Reach reach) const;
  [[nodiscard]] std::vector<Unsettled> UnsettledFor(Steps steps,
                                                    const std::vector<Link>& links) const;
  // By the buffer of run A. Slabs are left out: what an allocator has taken back differs freely.
  [[nodiscard]] const std::map<BufferIndex, Unsettled>& unsettled() const { return unsettled_; }
  // Turns an unsettled region that has been reported into a taint.
  void Settle(const Unsettled& lead, ByteRange extent);

 private:
  void Watch(BufferIndex buffer);
  // In order, the buffers of run A for which MayRead could hold.
  [[nodiscard]] std::vector<BufferIndex> InReach(const std::vector<Link>& links) const;
  [[nodiscard]] bool MayRead(Steps steps, const std::vector<Link>& links, Location start,
                             std::uint64_t end) const;

  const Pairing& pairing_;
  Both<AddressMap> addresses_;
  std::map<Location, Taint> taints_;
  std::map<BufferIndex, Unsettled> unsettled_;
  // Those of their buffers that no kernel is given.
  std::set<BufferIndex> open_to_all_;
  // The last unpaired step that was given each place in a slab, and changed that slab.
  Both<std::map<Location, StepIndex>> in_slabs_;
};

}  // namespace warptape

// Decides which launches get a stop. The filters mean what they do in Nsight Compute.
#pragma once

#include <cstdint>

#include "recorder/agent/nvtx_ranges.h"
#include "recorder/protocol.capnp.h"

namespace warptape::agent {

class Selection {
 public:
  explicit Selection(protocol::Settings::Reader settings);

  [[nodiscard]] bool takes_all() const { return takes_all_; }
  // Call once for each launch. Skipping and counting apply to those that pass the other filters.
  [[nodiscard]] bool Takes(bool chosen_by_name, const NvtxRanges& ranges);

 private:
  protocol::Settings::Reader settings_;
  bool takes_all_;
  std::uint64_t matches_ = 0;
};

}  // namespace warptape::agent

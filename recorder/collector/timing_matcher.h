// Pairs CUPTI's records with the agent's operations, and audits one count against the other.
//
// Within a stream both come in the same order, so they are paired by stream and by name or size.
// CUPTI's correlation ids were rejected: learning them means tracing every driver call as well.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "recorder/collector/keeper.h"
#include "recorder/protocol.capnp.h"

namespace warptape::collector {

class TimingMatcher {
 public:
  explicit TimingMatcher(Keeper& keeper) : keeper_(keeper) {}

  void AddStream(protocol::Stream::Reader stream);
  void AddKernel(schema::Kernel::Reader kernel);
  void AddOperation(OperationId id, schema::Operation::Reader operation);
  void AddActivities(capnp::List<protocol::Activity>::Reader activities);
  // `complete` says that CUPTI has reported all that ran. Without that there is no audit, but a
  // kernel that only CUPTI saw is still a gap.
  void Finish(bool complete);

  void Write(OperationId id, std::uint64_t start, std::uint64_t end, schema::Timing::Clock source);

 private:
  struct Counts {
    std::uint64_t agent = 0;
    std::uint64_t cupti = 0;
  };
  struct Key {
    std::uint32_t stream;
    const Counts* kernel;
    std::uint64_t bytes;
    friend auto operator<=>(const Key&, const Key&) = default;
  };
  // Whichever side came first. At most one of the two has any.
  struct Unpaired {
    std::deque<OperationId> operations;
    std::deque<std::pair<std::uint64_t, std::uint64_t>> times;
  };

  template <typename Function>
  void Pair(const Key& key, Function add);

  Keeper& keeper_;
  std::unordered_map<std::uint32_t, std::uint32_t> cupti_streams_;
  std::map<std::string, Counts, std::less<>> by_name_;
  std::unordered_map<std::uint32_t, Counts*> by_kernel_;
  std::map<Key, Unpaired> unpaired_;
  std::size_t unpaired_count_ = 0;
};

}  // namespace warptape::collector

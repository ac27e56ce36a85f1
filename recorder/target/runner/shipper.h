// Sends a run's files to the host as they grow.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "recorder/target/channel.h"
#include "recorder/target/runner/spool.h"

namespace warptape::target {

class Shipper {
 public:
  enum class State : std::uint8_t { kBusy, kIdle, kDone };

  Shipper(Channel& channel, const Spool& spool, Attach attach)
      : channel_(channel), spool_(spool), sent_(std::move(attach.sizes)) {}

  // Sends a piece of each file that has grown, or else `Ended` if the run is over.
  State Step();

 private:
  // False if the file has nothing new.
  bool SendPiece(const std::string& name, std::uint64_t backlog);

  Channel& channel_;
  const Spool& spool_;
  std::map<std::string, std::uint64_t> sent_;
  std::optional<Outcome> outcome_;
  Bytes buffer_ = Bytes(kBlockSize);
};

}  // namespace warptape::target

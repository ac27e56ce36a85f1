// What flows from a running program: its output, its tapes, and at last how it ended.
#pragma once

#include <array>

#include "recorder/target/channel.h"
#include "recorder/target/delivery.h"
#include "recorder/target/observer.h"
#include "recorder/target/upstream.h"

namespace warptape::target {

class Downstream {
 public:
  Downstream(const Delivery& delivery, Upstream& upstream, Observer& observer)
      : delivery_(delivery), upstream_(upstream), observer_(observer) {}

  // Goes on from where the last connection ended, until every file has arrived intact.
  [[nodiscard]] Ended Collect(Channel& channel);

  [[nodiscard]] std::uint64_t bytes_received() const { return received_; }

 private:
  struct Printed {
    std::string_view name;
    Stream stream;
    Flag closed;
    std::uint64_t size = 0;
  };

  [[nodiscard]] Ended Follow(Channel& channel);
  void Take(const Piece& piece, ByteView bytes);

  const Delivery& delivery_;
  Upstream& upstream_;
  Observer& observer_;
  std::array<Printed, 2> printed_ = {{
      {.name = kOutputFile, .stream = Stream::Standard(1), .closed = Flag::kOutputClosed},
      {.name = kErrorsFile, .stream = Stream::Standard(2), .closed = Flag::kErrorsClosed},
  }};
  std::uint64_t received_ = 0;
  bool showing_progress_ = false;
};

}  // namespace warptape::target

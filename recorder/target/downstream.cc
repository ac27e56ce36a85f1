#include "recorder/target/downstream.h"

#include <algorithm>

namespace warptape::target {

Ended Downstream::Collect(Channel& channel) {
  // A file that was rewritten while it was being sent comes right the second time.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (Ended ended = Follow(channel); delivery_.Verify(ended.files)) return ended;
  }
  throw Error(ErrorKind::kDamaged, "a file arrived twice with the wrong checksum");
}

Ended Downstream::Follow(Channel& channel) {
  Attach attach{.sizes = delivery_.Sizes()};
  for (const Printed& printed : printed_) attach.sizes[std::string(printed.name)] = printed.size;
  channel.Send(attach);
  while (true) {
    Message message = channel.Receive();
    if (auto* ended = std::get_if<Ended>(&message)) return std::move(*ended);
    if (const auto* piece = std::get_if<Piece>(&message)) {
      Take(*piece, channel.payload());
    } else if (const auto* consumed = std::get_if<Consumed>(&message)) {
      upstream_.Drop(*consumed);
    } else {
      throw channel.Garbled();
    }
  }
}

void Downstream::Take(const Piece& piece, ByteView bytes) {
  received_ += bytes.size();
  if (auto* printed = std::ranges::find(printed_, piece.name, &Printed::name);
      printed != printed_.end()) {
    // The program then finds its own pipe closed, as it would here.
    if (!printed->stream.is_open() || !printed->stream.Write(bytes)) upstream_.Add(printed->closed);
    printed->size += bytes.size();
    return;
  }
  delivery_.Append(piece.name, bytes);
  // No bar is drawn while the program can still print.
  if (std::exchange(showing_progress_, piece.remaining > 0) || showing_progress_) {
    observer_.Progress("Fetching", received_, received_ + piece.remaining);
  }
}

}  // namespace warptape::target

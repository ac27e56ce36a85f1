// Messages over a pair of pipes. Each is two lengths, the fields in CBOR, and a raw payload.
// JSON text was rejected: arguments and file names need not be UTF-8.
#pragma once

#include <mutex>

#include "recorder/target/messages.h"
#include "recorder/target/stream.h"

namespace warptape::target {

// The one failure that trying again can cure.
class ConnectionLost : public Error {
 public:
  ConnectionLost() : Error(ErrorKind::kSystem, "the connection was lost") {}
};

class Channel {
 public:
  // `peer` names the other side in errors.
  Channel(const Stream& in, const Stream& out, std::string peer)
      : in_(in), out_(out), peer_(std::move(peer)) {}

  // For any thread. False once the other side has stopped reading; `Receive` then tells why.
  bool Send(const Message& message, ByteView payload = {});

  // Throws ConnectionLost, or the other side's Failure.
  [[nodiscard]] Message Receive();
  // Of the last message received.
  [[nodiscard]] ByteView payload() const { return payload_; }

  template <typename Expected>
  Expected Expect() {
    Message message = Receive();
    if (auto* expected = std::get_if<Expected>(&message)) return std::move(*expected);
    throw Garbled();
  }

  template <typename Answer>
  Answer Ask(const Message& question) {
    Send(question);
    return Expect<Answer>();
  }

  [[nodiscard]] Error Garbled() const;

 private:
  const Stream& in_;
  const Stream& out_;
  std::string peer_;
  std::mutex sending_;
  Bytes body_;
  ByteView payload_;
};

}  // namespace warptape::target

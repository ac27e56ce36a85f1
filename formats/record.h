// Cap'n Proto messages as the tape stores them: one segment each, one after another.
//
// Each record is checked whole when it is loaded. Checking at the point of use was rejected:
// damage would then surface anywhere, and long-lived records would exhaust their read limit.
#pragma once

#include <capnp/message.h>

#include <array>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "formats/bytes.h"
#include "formats/fingerprint.h"
#include "formats/tape.capnp.h"

namespace warptape {

// A message being built. Small ones allocate nothing.
template <typename T>
class Draft {
 public:
  Draft() = default;
  explicit Draft(typename T::Reader original) {
    message_.setRoot(original);
    root_ = message_.template getRoot<T>();
  }

  typename T::Builder* operator->() { return &root_; }
  typename T::Builder operator*() { return root_; }
  capnp::MessageBuilder& message() { return message_; }

 private:
  alignas(capnp::word) std::array<std::byte, 1024> space_{};
  capnp::MallocMessageBuilder message_{kj::arrayPtr(reinterpret_cast<capnp::word*>(space_.data()),
                                                    space_.size() / sizeof(capnp::word))};
  typename T::Builder root_ = message_.template initRoot<T>();
};

// A reader that keeps its bytes alive.
template <typename T>
class Held {
 public:
  Held() = default;
  Held(std::shared_ptr<const void> owner, typename T::Reader reader)
      : owner_(std::move(owner)), reader_(reader) {}

  const typename T::Reader* operator->() const { return &reader_; }
  typename T::Reader operator*() const { return reader_; }

  // A part of this record that lives as long as the whole.
  template <typename Reader>
  [[nodiscard]] Held<typename Reader::Reads> Part(Reader part) const {
    return {owner_, part};
  }

 private:
  std::shared_ptr<const void> owner_;
  typename T::Reader reader_;
};

// `out` must hold whole records only, which keeps the next one aligned.
template <typename Reader>
void AppendRecord(Bytes& out, Reader record) {
  const std::size_t words = record.totalSize().wordCount + 1;
  Append(out, BytesOf(std::array{std::uint32_t{0}, static_cast<std::uint32_t>(words)}));
  const std::size_t start = out.size();
  out.resize(start + (words * sizeof(capnp::word)));
  capnp::copyToUnchecked(record, kj::arrayPtr(reinterpret_cast<capnp::word*>(&out[start]), words));
}

// The records of one frame, checked and ready to read.
class Records {
 public:
  // Throws kDamaged or kTooLarge.
  explicit Records(Bytes bytes);

  [[nodiscard]] std::size_t size() const { return roots_.size(); }

  template <typename T>
  [[nodiscard]] typename T::Reader Get(std::size_t index) const {
    return capnp::readMessageUnchecked<T>(roots_[index]);
  }

 private:
  Bytes bytes_;
  std::vector<const capnp::word*> roots_;
};

template <typename T>
Held<T> Hold(const std::shared_ptr<const Records>& records, std::size_t index) {
  return {records, records->Get<T>(index)};
}

inline std::string_view AsText(capnp::Text::Reader text) { return {text.cStr(), text.size()}; }
inline ByteView AsBytes(capnp::Data::Reader data) {
  return std::as_bytes(std::span(data.begin(), data.size()));
}
inline capnp::Data::Reader AsData(ByteView bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}
inline capnp::Data::Reader AsData(std::span<const Fingerprint> prints) {
  return AsData(std::as_bytes(prints));
}
// Cap'n Proto aligns data to 8 bytes, as a fingerprint needs.
inline std::span<const Fingerprint> AsFingerprints(capnp::Data::Reader data) {
  return {reinterpret_cast<const Fingerprint*>(data.begin()), data.size() / sizeof(Fingerprint)};
}

}  // namespace warptape

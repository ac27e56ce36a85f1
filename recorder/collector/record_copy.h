// A record of our own making, kept for later. Unlike Held, it is neither checked nor shared.
#pragma once

#include "formats/record.h"

namespace warptape::collector {

template <typename T>
class RecordCopy {
 public:
  explicit RecordCopy(typename T::Reader record) { AppendRecord(bytes_, record); }

  typename T::Reader operator*() const { return ReadCopy(bytes_); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

  // For bytes that AppendRecord filled with one record.
  static typename T::Reader ReadCopy(const Bytes& bytes) {
    return capnp::readMessageUnchecked<T>(reinterpret_cast<const capnp::word*>(bytes.data()) + 1);
  }

 private:
  Bytes bytes_;
};

}  // namespace warptape::collector

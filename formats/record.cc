#include "formats/record.h"

#include <capnp/any.h>

#include <utility>

namespace warptape {

Records::Records(Bytes bytes) : bytes_(std::move(bytes)) {
  for (ByteView rest = bytes_; !rest.empty();) {
    const auto [more_segments, words] = Load<std::array<std::uint32_t, 2>>(rest);
    const ByteView body = Slice(rest, sizeof(capnp::word), words * sizeof(capnp::word));
    if (more_segments != 0 || words == 0) {
      throw Error(ErrorKind::kDamaged, "a record is not one segment");
    }
    const kj::ArrayPtr segment(reinterpret_cast<const capnp::word*>(body.data()), words);
    try {
      // Sizing visits every pointer. The limit refuses a record that refers to its parts twice.
      capnp::SegmentArrayMessageReader message({&segment, 1},
                                               {.traversalLimitInWords = 2 * segment.size()});
      std::ignore = message.getRoot<capnp::AnyStruct>().totalSize();
    } catch (const kj::Exception&) {
      throw Error(ErrorKind::kDamaged, "a record is malformed");
    }
    roots_.push_back(segment.begin());
    rest = rest.subspan(sizeof(capnp::word) + body.size());
  }
}

}  // namespace warptape

#include "formats/record.h"

#include <utility>

#include "formats/input_limits.h"

namespace warptape {
namespace {

constexpr std::size_t kWord = sizeof(capnp::word);

Error Malformed() { return {ErrorKind::kDamaged, "a record is malformed"}; }

// Follows every pointer of one segment, by https://capnproto.org/encoding.html. The library's own
// totalSize was rejected: it lets two words claim half a billion elements of no size.
class PointerCheck {
 public:
  explicit PointerCheck(ByteView segment)
      : segment_(segment), words_(segment.size() / kWord), unclaimed_(words_ - 1) {}

  void Follow(std::uint64_t at, std::uint64_t depth) {
    enum Kind : std::uint8_t { kStruct = 0, kList = 1 };
    constexpr std::array<std::uint64_t, 7> kElementBits{64, 1, 8, 16, 32, 64, 64};
    constexpr std::uint64_t kPointers = 6;
    const std::uint64_t pointer = WordAt(at);
    if (pointer == 0) return;
    limit::kRecordDepth.Check(depth);
    const std::uint64_t start = at + 1 + (static_cast<std::int32_t>(pointer) >> 2);
    if ((pointer & 3) == kStruct) {
      Claim(start, StructWords(pointer));
      return FollowMembers(start, pointer, depth);
    }
    if ((pointer & 3) != kList) throw Malformed();
    const std::uint64_t element = (pointer >> 32) & 7;
    const std::uint64_t count = pointer >> 35;
    if (element == kElementBits.size()) return FollowStructs(start, count, depth);
    // Elements of no size, which no record has, count as a word each.
    Claim(start, ((count * kElementBits[element]) + 63) / 64);
    for (std::uint64_t i = 0; element == kPointers && i < count; ++i) Follow(start + i, depth + 1);
  }

 private:
  static std::uint64_t DataWords(std::uint64_t pointer) { return (pointer >> 32) & 0xffff; }
  static std::uint64_t StructWords(std::uint64_t pointer) {
    return DataWords(pointer) + (pointer >> 48);
  }

  [[nodiscard]] std::uint64_t WordAt(std::uint64_t at) const {
    std::uint64_t word = 0;
    std::memcpy(&word, &segment_[at * kWord], kWord);
    return word;
  }

  // The parts together may not exceed the whole, which refuses pointers that share or loop.
  void Claim(std::uint64_t start, std::uint64_t words) {
    if (start > words_ || words > words_ - start || words > unclaimed_) throw Malformed();
    unclaimed_ -= words;
  }

  void FollowMembers(std::uint64_t start, std::uint64_t shape, std::uint64_t depth) {
    for (std::uint64_t i = DataWords(shape); i < StructWords(shape); ++i) {
      Follow(start + i, depth + 1);
    }
  }

  // Such a list starts with a tag that has the count and the shape of its elements.
  void FollowStructs(std::uint64_t start, std::uint64_t words, std::uint64_t depth) {
    Claim(start, 1 + words);
    const std::uint64_t tag = WordAt(start);
    const std::uint64_t count = static_cast<std::uint32_t>(tag) >> 2;
    if ((tag & 3) != 0 || count > words || count * StructWords(tag) > words) throw Malformed();
    for (std::uint64_t i = 0; DataWords(tag) != StructWords(tag) && i < count; ++i) {
      FollowMembers(start + 1 + (i * StructWords(tag)), tag, depth);
    }
  }

  ByteView segment_;
  std::uint64_t words_;
  std::uint64_t unclaimed_;
};

}  // namespace

Records::Records(Bytes bytes) : bytes_(std::move(bytes)) {
  for (ByteView rest = bytes_; !rest.empty();) {
    limit::kRecords.Check(roots_.size() + 1);
    const auto [more_segments, words] = Load<std::array<std::uint32_t, 2>>(rest);
    const ByteView segment = Slice(rest, kWord, words * kWord);
    if (more_segments != 0 || words == 0) {
      throw Error(ErrorKind::kDamaged, "a record is not one segment");
    }
    PointerCheck(segment).Follow(0, 1);
    roots_.push_back(reinterpret_cast<const capnp::word*>(segment.data()));
    rest = rest.subspan(kWord + segment.size());
  }
}

}  // namespace warptape

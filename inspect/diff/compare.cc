#include "inspect/diff/compare.h"

#include <algorithm>
#include <numeric>

#include "formats/parallel.h"
#include "inspect/inference.h"

namespace warptape {
namespace {

// Blocks are compared this many at a time, which bounds the memory that their marks take.
constexpr std::size_t kBlocksAtOnce = 512;

// Whether the fingerprints show that a piece of one of A's chunks holds no difference that counts.
bool ProvedSame(const Comparison& c, ByteRange piece) {
  const auto chunk = [](const Operand& side, std::uint64_t at) {
    return (side.start + at) / kChunkSize;
  };
  const auto unchanged = [&](const Operand& side, std::uint64_t at) {
    const auto name = side.now.fingerprint(chunk(side, at));
    return name && side.before && name == side.before->fingerprint(chunk(side, at));
  };
  if (c.a.start % kChunkSize == c.b.start % kChunkSize) {
    const auto name = c.a.now.fingerprint(chunk(c.a, piece.begin));
    if (name && name == c.b.now.fingerprint(chunk(c.b, piece.begin))) return true;
  }
  return unchanged(c.a, piece.begin) && unchanged(c.b, piece.begin) &&
         unchanged(c.b, piece.end - 1);
}

// Cuts the work at A's chunk boundaries, widened to whole elements of `unit` bytes.
std::vector<ByteRange> Blocks(const Comparison& c, std::size_t unit) {
  std::vector<ByteRange> ranges = c.only.value_or(std::vector<ByteRange>{{0, c.size}});
  std::ranges::sort(ranges);
  std::vector<ByteRange> blocks;
  std::uint64_t done = 0;
  for (const ByteRange& range : ranges) {
    const std::uint64_t end = std::min(range.end, c.size);
    for (std::uint64_t at = range.begin, next = 0; at < end; at = next) {
      next = std::min(end, at + kChunkSize - ((c.a.start + at) % kChunkSize));
      if (next <= done || ProvedSame(c, {at, next})) continue;
      const std::uint64_t begin = std::max(done, at / unit * unit);
      done = std::min(c.size, (next + unit - 1) / unit * unit);
      blocks.push_back({begin, done});
    }
  }
  return blocks;
}

bool HasPast(const Comparison& c) { return c.a.before && c.b.before; }

// Then whatever differs now has changed, and the past need not be read.
bool SamePast(const Comparison& c, ByteRange range) {
  const auto same = [&](std::uint64_t at) {
    const auto name = c.a.before->fingerprint((c.a.start + at) / kChunkSize);
    return name && name == c.b.before->fingerprint((c.b.start + at) / kChunkSize);
  };
  return c.a.start % kChunkSize == c.b.start % kChunkSize && same(range.begin) &&
         same(range.end - 1);
}

// One block's bytes, and which of their differences count.
class Block {
 public:
  // False where the two are equal, or where bytes are `missing`.
  bool Load(const Comparison& c, ByteRange range, std::size_t unit, bool with_past,
            std::optional<Gap>& missing) {
    const std::size_t size = range.end - range.begin;
    const auto read = [&](const Contents& from, const Operand& side, Bytes& to) {
      // A last element that is cut short is filled with zeros.
      to.resize((size + unit - 1) / unit * unit);
      std::fill(to.begin() + static_cast<std::ptrdiff_t>(size), to.end(), std::byte{});
      missing = from.Read(side.start + range.begin, std::span(to).first(size));
      return !missing;
    };
    if (!read(c.a.now, c.a, a) || !read(c.b.now, c.b, b) || Equal(a, b)) return false;
    const bool numbers =
        c.type && c.type->is_scalar() && (IsFloat(c.type->scalar()) || c.type->size < 8);
    const bool pointers = c.same_target && !numbers;
    has_past_ = with_past;
    masked = has_past_ || pointers;
    if (!masked) return true;
    if (has_past_ && (!read(*c.a.before, c.a, a_before_) || !read(*c.b.before, c.b, b_before_))) {
      return false;
    }
    mask.resize(a.size());
    // Taking each side for the other's past marks every difference.
    MarkChanges(a, has_past_ ? a_before_ : b, b, has_past_ ? b_before_ : a, mask);
    for (std::size_t at = (0 - c.a.start - range.begin) % 8; pointers && at + 8 <= size; at += 8) {
      if (Counts(at) && c.same_target(Word(a, at), Word(b, at))) std::memset(&mask[at], 0, 8);
    }
    return true;
  }

  // Keeps the marks only of bytes that differ, and of floats whose pasts were within `close`.
  void KeepDifferingBytes(Scalar scalar, const Tolerance& close) {
    if (!has_past_) return;
    if (close.exact() || !IsFloat(scalar)) return UnmarkEqualBytes({0, a.size()});
    const std::size_t size = SizeOf(scalar);
    apart_.assign(a.size() / size, 0);
    std::ignore = Measure(scalar, /*guessed=*/true, close, a_before_, b_before_, apart_);
    const std::string_view marks = AsText(std::as_bytes(std::span(apart_)));
    for (std::size_t at = 0, end = 0; (at = marks.find('\1', end)) != std::string_view::npos;) {
      end = std::min(marks.find('\0', at), marks.size());
      UnmarkEqualBytes({at * size, end * size});
    }
  }

  // The words around the first that is marked and differs, without those that neither side changed.
  // Empty where there is none.
  [[nodiscard]] Bytes Sample() const {
    constexpr std::size_t kReach = 2048;
    std::size_t first = 0;
    while (first < a.size() && !Counts(first)) first += 8;
    if (first == a.size()) return {};
    const std::size_t begin = first - std::min(first, kReach);
    Bytes sample(std::min(a.size() - begin, 2 * kReach));
    for (std::size_t at = begin; at < begin + sample.size(); at += 8) {
      const bool use_a = Word(a, at) != 0 && (!has_past_ || Word(a, at) != Word(a_before_, at));
      const bool use_b = !has_past_ || Word(b, at) != Word(b_before_, at);
      if (use_a || use_b) std::memcpy(&sample[at - begin], &(use_a ? a : b)[at], 8);
    }
    return sample;
  }

  Bytes a, b, mask;
  bool masked = false;

 private:
  static bool Equal(const Bytes& x, const Bytes& y) {
    return std::memcmp(x.data(), y.data(), x.size()) == 0;
  }
  static std::uint64_t Word(const Bytes& bytes, std::size_t at) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    return word;
  }
  [[nodiscard]] bool Counts(std::size_t word) const {
    return Word(a, word) != Word(b, word) && (!masked || Word(mask, word) != 0);
  }
  void UnmarkEqualBytes(ByteRange range) {
    // Through the vectors, each store could have moved them, and the loop would not vectorise.
    const ByteView x = a, y = b;
    const std::span<std::byte> marks = mask;
    for (std::size_t i = range.begin; i < range.end; ++i) {
      marks[i] &= x[i] == y[i] ? std::byte{} : std::byte{0xff};
    }
  }

  Bytes a_before_, b_before_;
  bool has_past_ = false;
  std::vector<std::uint8_t> apart_;
};

Block& ThreadBlock() {
  thread_local Block block;
  return block;
}

struct BlockResult {
  std::vector<std::uint8_t> beyond;
  std::uint64_t count = 0;
  Measured measured;
  ElementPair first;
  ElementPair worst;
  ByteRange extent;
  std::optional<Gap> missing;
};

Bytes Column(const Bytes& elements, const ElementType& type, const Field& field) {
  const std::size_t size = SizeOf(field.scalar);
  Bytes column(elements.size() / type.size * size);
  for (std::size_t i = 0; i * size < column.size(); ++i) {
    std::memcpy(&column[i * size], &elements[(i * type.size) + field.offset], size);
  }
  return column;
}

void CompareBlock(const Comparison& c, const Difference& whole, ByteRange range, BlockResult& out) {
  const ElementType& type = whole.type;
  Block& block = ThreadBlock();
  out.count = 0;
  out.measured = {};
  if (!block.Load(c, range, type.size, HasPast(c) && !SamePast(c, range), out.missing)) return;
  if (whole.inferred) block.KeepDifferingBytes(type.scalar(), c.past_tolerance);
  out.beyond.assign(block.a.size() / type.size, 0);
  const auto measure = [&](Scalar scalar, ByteView mask, ByteView a, std::span<std::byte> b) {
    if (block.masked) KeepMarked(SizeOf(scalar), mask, a, b);
    out.measured.Add(Measure(scalar, whole.inferred, c.tolerance, a, b, out.beyond), 0);
  };
  if (type.is_scalar()) {
    measure(type.scalar(), block.mask, block.a, block.b);
  } else {
    for (const Field& field : type.fields) {
      Bytes b = Column(block.b, type, field);
      measure(field.scalar, block.masked ? Column(block.mask, type, field) : Bytes{},
              Column(block.a, type, field), b);
    }
  }
  if (out.measured.errors.differing == 0) return;
  const ByteRange hull = DifferingHull(block.a, block.b);
  out.extent = {range.begin + hull.begin, range.begin + hull.end};
  if (out.measured.severity == 0) return;

  const auto pair = [&](std::size_t i) {
    const auto element = [&](const Bytes& bytes) {
      return Bytes(bytes.data() + (i * type.size), bytes.data() + ((i + 1) * type.size));
    };
    return ElementPair{(range.begin / type.size) + i, element(block.a), element(block.b)};
  };
  out.count = std::reduce(out.beyond.begin(), out.beyond.end(), std::uint32_t{0});
  out.first = pair(static_cast<std::size_t>(std::ranges::find(out.beyond, 1) - out.beyond.begin()));
  out.worst = pair(out.measured.worst);
}

// False where no difference counts, so that there is nothing to infer a type from.
bool InferType(const Comparison& c, Difference& difference) {
  Block& block = ThreadBlock();
  Bytes sample;
  for (const ByteRange& range : Blocks(c, 8)) {
    difference.bytes_read += range.end - range.begin;
    if (!block.Load(c, range, 8, HasPast(c), difference.missing)) {
      if (difference.missing) return false;
      continue;
    }
    // A word whose changed bytes agree may hold a float that counts. It serves if no other does.
    if (sample.empty() && !c.past_tolerance.exact()) sample = block.Sample();
    block.KeepDifferingBytes(Scalar::kU8, {});
    if (Bytes surely = block.Sample(); !surely.empty()) {
      sample = std::move(surely);
      break;
    }
  }
  if (sample.empty()) return false;
  difference.type = ElementType(InferScalar(sample, c.kernel));
  if (c.size % difference.type.size != 0) difference.type = {};
  return true;
}

}  // namespace

Difference Compare(const Comparison& comparison) {
  Difference whole{.type = comparison.type.value_or(ElementType()), .inferred = !comparison.type};
  if (whole.inferred && !InferType(comparison, whole)) return whole;
  const std::vector<ByteRange> blocks = Blocks(comparison, whole.type.size);
  std::vector<BlockResult> results(std::min(blocks.size(), kBlocksAtOnce));
  double severity = 0;
  for (std::size_t done = 0; done < blocks.size() && !whole.missing; done += kBlocksAtOnce) {
    whole.partial = comparison.hasty && whole.count != 0;
    if (whole.partial) break;
    const std::size_t count = std::min(kBlocksAtOnce, blocks.size() - done);
    ParallelFor(count, 4, [&](std::size_t i) {
      CompareBlock(comparison, whole, blocks[done + i], results[i]);
    });
    for (std::size_t i = 0; i < count; ++i) {
      const BlockResult& result = results[i];
      const ByteRange& block = blocks[done + i];
      whole.bytes_read += block.end - block.begin;
      if (result.missing) whole.missing = result.missing;
      if (result.measured.errors.differing == 0) continue;
      if (whole.extent.empty()) whole.extent = result.extent;
      whole.extent.end = result.extent.end;
      whole.errors.Add(result.measured.errors);
      if (result.count == 0) continue;
      if (whole.count == 0) whole.first = result.first;
      if (result.measured.severity > severity) whole.worst = result.worst;
      severity = std::max(severity, result.measured.severity);
      whole.count += result.count;
      whole.pattern.Add(block.begin / whole.type.size, result.beyond);
    }
  }
  return whole;
}

}  // namespace warptape

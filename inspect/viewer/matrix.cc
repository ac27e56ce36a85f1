#include "inspect/viewer/matrix.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "formats/parallel.h"

namespace warptape::viewer {
namespace {

template <typename Bits, typename Convert>
void Unpack(const std::byte* bytes, std::size_t stride, std::span<double> out, Convert convert) {
  const auto loop = [&](auto step) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      Bits bits;
      std::memcpy(&bits, bytes + (i * step), sizeof bits);
      out[i] = static_cast<double>(convert(bits));
    }
  };
  // A stride that the compiler knows lets it vectorise.
  stride == sizeof(Bits) ? loop(std::integral_constant<std::size_t, sizeof(Bits)>()) : loop(stride);
}

void Decode(Scalar scalar, const std::byte* bytes, std::size_t stride, std::span<double> out) {
  const auto plain = [&]<typename T>(T) { Unpack<T>(bytes, stride, out, std::identity()); };
  const auto integer = [&]<typename T>(T zero) {
    IsSignedInteger(scalar) ? plain(zero) : plain(std::make_unsigned_t<T>{});
  };
  if (scalar == Scalar::kF32) return plain(0.0F);
  if (scalar == Scalar::kF64) return plain(0.0);
  if (IsFloat(scalar)) {
    return WithFloatFormat(scalar, [&]<typename Format>(Format) {
      Unpack<typename Format::Bits>(bytes, stride, out, [&](typename Format::Bits bits) {
        return Format::Magnitude(bits) < Format::kFirstSpecial ? double{Format::Finite(bits)}
                                                               : LoadFloat(scalar, BytesOf(bits));
      });
    });
  }
  const std::size_t size = SizeOf(scalar);
  if (size <= 2) return size == 1 ? integer(std::int8_t{}) : integer(std::int16_t{});
  size == 4 ? integer(std::int32_t{}) : integer(std::int64_t{});
}

// Reads runs of a matrix. It keeps its storage, so each thread has its own.
class Reader {
 public:
  std::optional<Gap> Read(const Matrix& matrix, std::uint64_t first, std::uint64_t count) {
    const Array& array = matrix.array;
    stride_ = array.type.size;
    field_ = &array.type.fields[matrix.field];
    const auto read = [&](const Contents& from, const Array& as, Bytes& to) {
      to.resize(count * stride_);
      return from.Read(as.start + (first * stride_), to);
    };
    const auto decode = [&](const Bytes& from, std::vector<double>& to) {
      to.resize(count);
      Decode(field_->scalar, from.data() + field_->offset, stride_, to);
    };
    if (auto gap = read(array.contents, array, bytes)) return gap;
    decode(bytes, numbers);
    if (!matrix.reference) return {};
    if (auto gap = read(matrix.reference->contents, *matrix.reference, reference)) return gap;
    decode(reference, subtrahends_);
    has_fresh_ = matrix.fresh && bytes != reference && !read((*matrix.fresh)[0], array, fresh_) &&
                 !read((*matrix.fresh)[1], *matrix.reference, fresh_reference_);
    switch (SizeOf(field_->scalar)) {
      case 1:
        return Subtract<std::uint8_t>();
      case 2:
        return Subtract<std::uint16_t>();
      case 4:
        return Subtract<std::uint32_t>();
      default:
        return Subtract<std::uint64_t>();
    }
  }

  [[nodiscard]] ByteView FieldOf(const Bytes& elements, std::size_t i) const {
    return ByteView(elements).subspan((i * stride_) + field_->offset, SizeOf(field_->scalar));
  }

  Bytes bytes, reference;
  std::vector<double> numbers;

 private:
  template <typename Bits>
  std::nullopt_t Subtract() {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const auto bits = [&](const Bytes& from) {
        Bits value;
        std::memcpy(&value, &from[(i * stride_) + field_->offset], sizeof value);
        return value;
      };
      const Bits ours = bits(bytes);
      const Bits theirs = bits(reference);
      if (ours == theirs || (std::isnan(numbers[i]) && std::isnan(subtrahends_[i])) ||
          (has_fresh_ && ours == bits(fresh_) && theirs == bits(fresh_reference_))) {
        numbers[i] = 0;
        continue;
      }
      numbers[i] -= subtrahends_[i];
      if (numbers[i] != 0) continue;
      // A double cannot tell these apart: zeros of two signs, or close 64-bit integers.
      numbers[i] = IsFloat(field_->scalar)
                       ? FLT_MIN
                       : static_cast<double>(static_cast<std::int64_t>(ours - theirs));
    }
    return std::nullopt;
  }

  std::size_t stride_ = 0;
  const Field* field_ = nullptr;
  std::vector<double> subtrahends_;
  Bytes fresh_, fresh_reference_;
  bool has_fresh_ = false;
};

// Which of the array's chunks hold only zeros of the matrix, by their fingerprints alone.
class ZeroChunks {
 public:
  explicit ZeroChunks(const Matrix& matrix) : matrix_(matrix), array_(matrix.array) {}

  [[nodiscard]] bool Has(std::uint64_t chunk) {
    const std::optional<Fingerprint> name = array_.contents.fingerprint(chunk);
    const std::optional<Array>& reference = matrix_.reference;
    if (!name) return false;
    if (!reference) return IsZero(name) && HoldsBytes(chunk);
    // Where its first and its last element lie in the reference.
    const std::uint64_t end = array_.start + (array_.count * array_.type.size);
    const auto theirs = [&](std::uint64_t at) {
      return (std::clamp(at, array_.start, end - 1) - array_.start + reference->start) / kChunkSize;
    };
    const std::uint64_t first = theirs(chunk * kChunkSize);
    const std::optional<Fingerprint> other = reference->contents.fingerprint(first);
    if (reference->start % kChunkSize != array_.start % kChunkSize) {
      return IsZero(name) && IsZero(other) &&
             IsZero(reference->contents.fingerprint(theirs(((chunk + 1) * kChunkSize) - 1)));
    }
    return name == other ||
           (matrix_.fresh && other && name == (*matrix_.fresh)[0].fingerprint(chunk) &&
            other == (*matrix_.fresh)[1].fingerprint(first));
  }

 private:
  [[nodiscard]] bool IsZero(const std::optional<Fingerprint>& name) const { return name == zero_; }

  // A tape of fingerprints shows no values, not even those that they give away.
  bool HoldsBytes(std::uint64_t chunk) {
    std::byte first{};
    if (!holds_bytes_) holds_bytes_ = !array_.contents.Read(chunk * kChunkSize, {&first, 1});
    return *holds_bytes_;
  }

  const Matrix& matrix_;
  const Array& array_;
  const Fingerprint zero_ = ZeroChunkFingerprint();
  std::optional<bool> holds_bytes_;
};

}  // namespace

Window Window::Within(const Matrix& matrix) const {
  const std::uint64_t height = std::min(std::max<std::uint64_t>(rows, 1), matrix.rows());
  const std::uint64_t width = std::min(std::max<std::uint64_t>(columns, 1), matrix.columns);
  return {std::min(row, matrix.rows() - height), std::min(column, matrix.columns - width), height,
          width};
}

Bounds BoundsOf(std::span<const double> numbers) {
  const auto add = [](Bounds& to, const Bounds& more) {
    to = {to.total + more.total, std::min(to.least, more.least),
          std::max(to.greatest, more.greatest)};
  };
  // Four at a time, so that each step does not wait for the last.
  std::array<Bounds, 4> lanes;
  for (; numbers.size() >= lanes.size(); numbers = numbers.subspan(lanes.size())) {
    for (std::size_t i = 0; i < lanes.size(); ++i)
      add(lanes[i], {numbers[i], numbers[i], numbers[i]});
  }
  Bounds bounds;
  for (const double number : numbers) add(bounds, {number, number, number});
  for (const Bounds& lane : lanes) add(bounds, lane);
  return bounds;
}

Reading::Reading(const Matrix& matrix, const Window& window, const Budget& budget)
    : matrix_(matrix), budget_(budget) {
  const Array& array = matrix.array;
  const std::uint64_t size = array.type.size;
  const std::uint64_t columns = matrix.columns;
  const std::uint64_t end = std::min(array.count, (window.row + window.rows) * columns);
  const std::uint64_t end_chunk = ChunkCount(array.start + (end * size));
  ZeroChunks zeros(matrix);
  for (std::uint64_t at = window.row * columns; at < end;) {
    if (const std::uint64_t column = at % columns;
        column < window.column || column >= window.column + window.columns) {
      at += window.column - column + (column < window.column ? 0 : columns);
      continue;
    }
    const std::uint64_t offset = array.start + (at * size);
    std::uint64_t chunk = offset / kChunkSize;
    while (chunk < end_chunk && zeros.Has(chunk)) ++chunk;
    const std::uint64_t proved = (std::max(chunk * kChunkSize, offset) - offset) / size;
    // Cut where the chunks are, so that each is decoded once.
    const std::uint64_t rest = (kChunkSize - (offset % kChunkSize) + size - 1) / size;
    const std::uint64_t count = std::min(end - at, proved != 0 ? proved : rest);
    (proved != 0 ? zeros_ : unknown_).emplace_back(at, count);
    at += count;
  }
  // A difference reads two chunks for each, and often what they held at first.
  const std::uint64_t most = matrix.reference ? (budget.chunks / 3) + 1 : budget.chunks;
  const auto all = static_cast<double>(unknown_.size());
  if (Thin(unknown_, most)) weight_ = all / static_cast<double>(most);
}

void Reading::ForEachRun(const std::function<void(const NumberRun&)>& visit) const {
  for (const auto& [first, count] : zeros_) visit({.first = first, .count = count});
  ParallelFor(unknown_.size(), 16, [&](std::size_t i) {
    if (i % 16 == 0) budget_.ThrowIfAbandoned();
    thread_local Reader reader;
    NumberRun run{.first = unknown_[i].first, .count = unknown_[i].second, .weight = weight_};
    run.missing = reader.Read(matrix_, run.first, run.count);
    if (!run.missing) run.numbers = reader.numbers;
    visit(run);
  });
}

std::vector<std::vector<TableCell>> TableOf(const Matrix& matrix, const Window& window) {
  const Scalar scalar = matrix.array.type.fields[matrix.field].scalar;
  std::vector<std::vector<TableCell>> table;
  Reader reader;
  for (std::uint64_t row = window.row; row < window.row + window.rows; ++row) {
    const std::uint64_t first = (row * matrix.columns) + window.column;
    if (first >= matrix.array.count) break;
    const std::uint64_t count = std::min(window.columns, matrix.array.count - first);
    const std::optional<Gap> missing = reader.Read(matrix, first, count);
    std::vector<TableCell>& cells = table.emplace_back();
    for (std::uint64_t i = 0; i < count; ++i) {
      TableCell& cell = cells.emplace_back(TableCell{.index = first + i, .missing = missing});
      if (missing) continue;
      cell.number = reader.numbers[i];
      cell.text = FormatScalar(scalar, reader.FieldOf(reader.bytes, i));
      if (!matrix.reference) continue;
      cell.reference = FormatScalar(scalar, reader.FieldOf(reader.reference, i));
      cell.untouched = cell.number == 0 && cell.text != cell.reference;
    }
  }
  return table;
}

std::uint64_t GuessColumns(std::uint64_t count, std::uint64_t hint) {
  if (hint > 1 && hint < count && count % hint == 0) return hint;
  if (count <= 8) return std::max<std::uint64_t>(count, 1);
  const auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(count)));
  return root * root == count ? root : std::bit_ceil(root);
}

}  // namespace warptape::viewer

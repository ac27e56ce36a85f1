// The first NaN and the first infinity that a kernel wrote or the host sent.
#include <algorithm>
#include <array>
#include <cmath>

#include "formats/parallel.h"
#include "inspect/address_map.h"
#include "inspect/changed_bytes.h"
#include "inspect/check/check.h"
#include "inspect/inference.h"
#include "inspect/text.h"

namespace warptape {
namespace {

// A batch ends at whichever it reaches first.
constexpr std::size_t kPiecesAtOnce = 16384;
constexpr std::uint64_t kBytesAtOnce = 64 << 20;
constexpr std::size_t kQuickSample = 1024;
constexpr std::array kKinds{Finding::Kind::kNan, Finding::Kind::kInfinity};

// The part of a changed chunk that lies between two of a step's pointers.
struct Piece {
  StepIndex step = 0;
  BufferIndex buffer = 0;
  ByteRange range;
  std::optional<Pointer> through;
  const ElementType* type = nullptr;

  // What the scan found: the type, and where the first of each of kKinds is.
  Scalar scalar = Scalar::kU8;
  std::array<std::optional<std::uint64_t>, 2> first;
  std::optional<Gap> missing;
};

Scalar GuessScalar(ByteView before, ByteView after, std::size_t sample_size,
                   std::string_view kernel) {
  Bytes sample;
  for (std::size_t at = 0; at + 4 <= after.size() && sample.size() < sample_size; at += 8) {
    const ByteView word = after.subspan(at, std::min<std::size_t>(8, after.size() - at) / 4 * 4);
    if (std::memcmp(word.data(), &before[at], word.size()) != 0) Append(sample, word);
  }
  const Scalar scalar = InferScalar(sample, kernel);
  // Nothing but NaNs looks like the largest integer, so there the kernel's name has to decide.
  const bool all_nan = !sample.empty() && Load<std::uint32_t>(sample) == 0x7fffffff &&
                       std::equal(sample.begin() + 4, sample.end(), sample.begin());
  return all_nan && Contains(kernel, "float") ? Scalar::kF32 : scalar;
}

bool HasSpecial(Scalar scalar, ByteView bytes) {
  return WithFloatFormat(scalar, [&]<typename Format>(Format) {
    typename Format::Wide largest = 0;
    for (std::size_t i = 0; i < bytes.size() / sizeof(typename Format::Bits); ++i) {
      typename Format::Bits bits = 0;
      std::memcpy(&bits, &bytes[i * sizeof bits], sizeof bits);
      largest = std::max(largest, Format::Magnitude(bits));
    }
    return largest >= Format::kFirstSpecial;
  });
}

void Scan(const Timeline& run, Piece& piece) {
  thread_local Bytes before;
  thread_local Bytes after;
  const auto read = [&](StepIndex moment, Bytes& out) {
    out.resize(piece.range.end - piece.range.begin);
    piece.missing = run.ContentsAt(piece.buffer, moment).Read(piece.range.begin, out);
    return !piece.missing;
  };
  if (!read(piece.step + 1, after)) return;
  if (piece.type != nullptr && !HasSpecial(piece.type->scalar(), after)) return;
  if (!read(piece.step, before)) return;
  // A guess from the first bytes clears most pieces. Only one from all of them may accuse.
  for (const std::size_t sample_size : {kQuickSample, after.size()}) {
    piece.scalar = piece.type != nullptr ? piece.type->scalar()
                                         : GuessScalar(before, after, sample_size,
                                                       run.routine(piece.step).signature.name);
    if (!IsFloat(piece.scalar) || !HasSpecial(piece.scalar, after)) return;
  }
  const std::size_t size = SizeOf(piece.scalar);
  for (std::size_t at = 0; at + size <= after.size(); at += size) {
    const ByteView element = ByteView(after).subspan(at, size);
    const double value = LoadFloat(piece.scalar, element);
    if (std::isfinite(value) || std::memcmp(&before[at], &after[at], size) == 0) continue;
    // Among guessed floats, a NaN with its sign and top payload bits set is a negative integer.
    if (piece.type == nullptr && element.back() == std::byte{0xff} &&
        element[size - 2] == std::byte{0xff}) {
      continue;
    }
    auto& first = piece.first[std::isnan(value) ? 0 : 1];
    if (!first) first = piece.range.begin + at;
  }
}

void AddPieces(const Timeline& run, StepIndex step, std::span<const Pointer> pointers,
               std::vector<Piece>& pieces) {
  const bool launch = run.routine(step).action == Action::kLaunch;
  run.ForEachChange(step, [&](const StepChange& change) {
    const Allocation& buffer = run.buffers[change.buffer];
    ByteRange rest{change.chunk * kChunkSize, 0};
    rest.end = rest.begin + ChunkLength(buffer.size, change.chunk);
    while (!rest.empty()) {
      const Location start{change.buffer, rest.begin};
      Piece piece{.step = step,
                  .buffer = change.buffer,
                  .range = {rest.begin, std::min(rest.end, NextAbove(pointers, start))},
                  .type = buffer.type};
      rest.begin = piece.range.end;
      if (const Pointer* pointer = launch ? NearestBelow(pointers, start) : nullptr) {
        piece.through = *pointer;
        if (pointer->type() != nullptr) piece.type = pointer->type();
      }
      // What the host sends is judged only by a declared type, since padding can hold anything.
      const auto is_same_float = [&](const Field& field) {
        return IsFloat(field.scalar) && field.scalar == piece.type->scalar();
      };
      if (piece.type == nullptr ? launch : std::ranges::all_of(piece.type->fields, is_same_float)) {
        pieces.push_back(std::move(piece));
      }
    }
  });
}

Finding FindingOf(const Timeline& run, const Piece& piece, std::size_t kind) {
  const Allocation& buffer = run.buffers[piece.buffer];
  const ElementType type = piece.type != nullptr ? *piece.type : ElementType(piece.scalar);
  Finding finding{
      .kind = kKinds[kind],
      .step = run.NameOf(piece.step),
      .buffer = piece.through ? piece.through->Name() : buffer.Name(),
      .index = (*piece.first[kind] - (piece.through ? piece.through->offset : 0)) / type.size};
  finding.text = fmt::format("{} element {} of {}, as {}{}", piece.through ? "it wrote" : "it left",
                             *finding.index, piece.through ? finding.buffer : buffer.Label(),
                             type.name, piece.type == nullptr ? " (inferred)" : "");
  return finding;
}

}  // namespace

void FindNonFinite(const Timeline& run, bool allow_infinity, CheckReport& report) {
  std::array wanted{true, !allow_infinity};
  bool doubted = false;
  AddressMap addresses(run);
  std::vector<Piece> pieces;
  std::uint64_t bytes = 0;
  // An infinity after the first NaN is no news.
  for (StepIndex step = 0; step < run.end() && wanted[0]; ++step) {
    const Action action = run.routine(step).action;
    if (action == Action::kLaunch || action == Action::kUpload) {
      const std::size_t known = pieces.size();
      AddPieces(run, step, addresses.PointersOf(step), pieces);
      for (const Piece& piece : std::span(pieces).subspan(known)) {
        bytes += piece.range.end - piece.range.begin;
      }
    }
    if (pieces.size() < kPiecesAtOnce && bytes < kBytesAtOnce && step + 1 < run.end()) continue;
    // Neighbouring pieces lie side by side in the file, so each thread takes a stretch.
    ParallelFor(pieces.size(), 8 + (pieces.size() / 64),
                [&](std::size_t i) { Scan(run, pieces[i]); });
    for (const Piece& piece : pieces) {
      if (piece.missing && !std::exchange(doubted, true)) {
        report.doubts.push_back(piece.missing->reason);
      }
      for (const std::size_t kind : {1U, 0U}) {
        if (!piece.first[kind] || !wanted[0] || !std::exchange(wanted[kind], false)) continue;
        report.findings.push_back(FindingOf(run, piece, kind));
      }
    }
    pieces.clear();
    bytes = 0;
  }
}

}  // namespace warptape

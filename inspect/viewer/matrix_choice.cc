#include "inspect/viewer/matrix_choice.h"

#include <algorithm>

#include "inspect/history.h"

namespace warptape::viewer {
namespace {

std::uint64_t WidthOfLaunch(schema::Operation::Reader operation) {
  if (!operation.isLaunch()) return 0;
  const schema::Launch::Reader launch = operation.getLaunch();
  if (launch.getBlock().getY() <= 1) return 0;
  return std::uint64_t{launch.getGrid().getX()} * launch.getBlock().getX();
}

// The same elements of other contents, as far as those go.
Array Counterpart(const Array& array, Contents contents, std::uint64_t start) {
  Array other = array;
  other.start = start;
  other.count =
      std::min(array.count, (contents.size() - std::min(start, contents.size())) / array.type.size);
  other.contents = std::move(contents);
  return other;
}

// It shares the fingerprints, which take 16 MB for 60 GiB.
Contents FirstContents(const Tape& tape, const BufferState& buffer) {
  if (buffer.baseline().empty()) return {tape, buffer.size, Contents::ChunkNames()};
  return {tape, buffer.size, [allocation = buffer.allocation](std::uint64_t chunk) {
            return AsFingerprints(allocation->getBaseline())[chunk];
          }};
}

Array Before(Session& session, const MatrixChoice& choice, const Array& array) {
  const Tape& tape = session.tape(choice.side);
  const std::shared_ptr<const StopView> before =
      session.View(choice.side, {choice.moment.operation});
  const BufferState* buffer = array.buffer ? before->state.Find(*array.buffer) : nullptr;
  if (buffer == nullptr || tape.definitions().run.getImported()) {
    throw Error(ErrorKind::kUsage, "the tape does not hold {} as it was before this operation",
                array.name);
  }
  return Counterpart(array, Contents(tape, buffer->size, buffer->current, before), array.start);
}

// Where a place lies in the other run. As in a diff, it moves only where an allocator explains it.
std::optional<Location> PlaceInOtherRun(const Pairing& pairs, std::size_t side,
                                        OperationId operation, Location place) {
  Steps steps{};
  steps[side] = pairs.run(side).StepOf(operation);
  steps[1 - side] = pairs.StepPartner(side, steps[side]);
  if (const BufferIndex usual = pairs.BufferPartner(side, place.buffer); usual != kNoIndex) {
    const Allocation& theirs = pairs.buffer(1 - side, usual);
    if (theirs.LiveAt(steps[1 - side]) && !theirs.slab && !pairs.buffer(side, place.buffer).slab) {
      return Location{usual, place.offset};
    }
  }
  // A visit may pair buffers anew, which must not change the answers at other stops.
  Pairing pairing = pairs;
  const Link* nearest = nullptr;
  for (const Link& link : pairing.Visit(steps)) {
    const Pointer& end = link.ends[side];
    if (end.buffer == place.buffer && end.offset <= place.offset &&
        (nearest == nullptr || nearest->ends[side].offset < end.offset)) {
      nearest = &link;
    }
  }
  const BufferIndex partner = pairing.BufferPartner(side, place.buffer);
  const bool live =
      partner != kNoIndex && pairing.buffer(1 - side, partner).LiveAt(steps[1 - side]);
  if (nearest != nullptr && (nearest->relocated || !live)) {
    const Pointer& end = nearest->ends[1 - side];
    return Location{end.buffer, end.offset + place.offset - nearest->ends[side].offset};
  }
  return live ? std::optional(Location{partner, place.offset}) : std::nullopt;
}

void SubtractRuns(Session& session, const MatrixChoice& choice, const StopView& stop,
                  const Budget& budget, Matrix& matrix) {
  const std::size_t side = choice.side;
  const Tape& other = session.tape(1 - side);
  const std::optional<Moment> partner = session.Partner(side, choice.moment, budget);
  if (!partner) throw Error(ErrorKind::kUsage, "{} did not run this operation", other.name());
  const std::shared_ptr<const StopView> theirs = session.View(1 - side, *partner);
  if (!partner->stop || IsHalt(*theirs->stop) != IsHalt(*stop.stop)) {
    throw Error(ErrorKind::kUsage, "{} has no such stop in this operation", other.name());
  }

  Array& array = matrix.array;
  if (!array.buffer) {
    const Array shared =
        session.Select(1 - side, theirs, {.buffer = array.name, .thread = choice.request.thread});
    matrix.reference = Counterpart(array, shared.contents, array.start);
  } else {
    const Pairing& pairing = session.pairing(budget);
    const std::optional<Location> place =
        PlaceInOtherRun(pairing, side, choice.moment.operation,
                        {IndexOf(pairing.run(side), *array.buffer), array.start});
    const BufferState* buffer =
        place ? theirs->state.Find(pairing.buffer(1 - side, place->buffer).id) : nullptr;
    if (buffer == nullptr) {
      throw Error(ErrorKind::kUsage, "{} has no counterpart in {}", array.name, other.name());
    }
    const Array whole =
        session.Select(1 - side, theirs, {std::to_string(Number(buffer->id)), "u8"});
    matrix.reference = Counterpart(array, whole.contents, place->offset);
    matrix.reference->buffer = buffer->id;
    const BufferState& ours = *stop.state.Find(*array.buffer);
    if (!ours.allocation->getInitialised()) {
      matrix.fresh = {FirstContents(session.tape(side), ours), FirstContents(other, *buffer)};
    }
  }
  array.count = matrix.reference->count;
  if (side == kB) return;
  std::swap(array, *matrix.reference);
  if (matrix.fresh) std::swap((*matrix.fresh)[0], (*matrix.fresh)[1]);
}

}  // namespace

Matrix ChooseMatrix(Session& session, const MatrixChoice& choice, const Budget& budget) {
  const Tape& tape = session.tape(choice.side);
  if (!choice.moment.stop) {
    const bool trace = tape.definitions().run.getLevel() == schema::Level::TRACE;
    throw Error(ErrorKind::kUsage, "this operation has no stop{}",
                trace ? ": the tape was recorded with --level trace" : "");
  }
  const std::shared_ptr<const StopView> stop = session.View(choice.side, choice.moment);
  ArrayRequest request = choice.request;
  const std::optional<std::uint64_t> row_length =
      request.shape.empty() ? std::nullopt : std::optional(request.shape.back());
  if (row_length == 0U) throw Error(ErrorKind::kUsage, "a row needs at least one element");
  if (request.shape.size() == 1) request.shape.clear();

  Matrix matrix{.array = session.Select(choice.side, stop, request)};
  const Array& array = matrix.array;
  if (choice.field) {
    const auto found = std::ranges::find(array.type.fields, *choice.field, &Field::name);
    if (found != array.type.fields.end()) matrix.field = found - array.type.fields.begin();
  }
  if (choice.show == MatrixChoice::Show::kChange) matrix.reference = Before(session, choice, array);
  if (choice.show == MatrixChoice::Show::kDifference) {
    SubtractRuns(session, choice, *stop, budget, matrix);
  }
  if (array.count == 0) throw Error(ErrorKind::kUsage, "{} holds no whole element", array.name);
  matrix.columns = std::min(
      array.count,
      row_length.value_or(array.shape.size() > 1
                              ? array.shape.back()
                              : GuessColumns(array.count, WidthOfLaunch(*stop->operation))));
  return matrix;
}

}  // namespace warptape::viewer

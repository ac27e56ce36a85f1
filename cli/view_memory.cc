// The viewer's answers about a buffer.
#include <algorithm>

#include "cli/base64.h"
#include "cli/view_api.h"
#include "cli/wording.h"
#include "inspect/abridged.h"
#include "inspect/history.h"
#include "inspect/viewer/histogram.h"
#include "inspect/viewer/matrix_choice.h"

namespace warptape::cli {
namespace {

using viewer::Matrix;
using viewer::MatrixChoice;
using viewer::Scale;

constexpr std::uint64_t kTableRows = 9;
constexpr std::uint64_t kTableColumns = 6;
// Each costs the decoding of a chunk.
constexpr std::size_t kHistoryReach = 200;

Matrix MatrixOf(const Question& question) {
  const std::optional<std::string> show = question.Text("show");
  return ChooseMatrix(question.session,
                      {.side = question.side,
                       .moment = question.moment(),
                       .request = {.buffer = question.Text("buffer").value_or(""),
                                   .type = question.Text("as"),
                                   .offset = question.Whole("offset").value_or(0),
                                   .count = question.Whole("count"),
                                   .shape = question.Numbers("shape"),
                                   .thread = question.Text("of")},
                       .field = question.Text("field"),
                       .show = show == "difference" ? MatrixChoice::Show::kDifference
                               : show == "change"   ? MatrixChoice::Show::kChange
                                                    : MatrixChoice::Show::kValues},
                      question.budget);
}

Scale ScaleOf(const Question& question, const Matrix& matrix) {
  const std::string name = question.Text("scale").value_or(matrix.reference ? "log" : "linear");
  return name == "log" ? Scale::kLogarithmic : Scale::kLinear;
}

Json ScaleJson(Scale scale) { return scale == Scale::kLinear ? "linear" : "log"; }

Json LayoutJson(const Matrix& matrix) {
  const ElementType& type = matrix.array.type;
  return Json::Object(
      {{"type", type.name},
       {"inferred", matrix.array.inferred},
       {"count", matrix.array.count},
       {"rows", matrix.rows()},
       {"columns", matrix.columns},
       {"fields", Json::ArrayOf(type.fields, [](const Field& f) { return f.name; })},
       {"field", type.fields[matrix.field].name},
       {"is_difference", matrix.reference.has_value()}});
}

Json WindowJson(const viewer::Window& window) {
  return Json::Object({{"row", window.row},
                       {"column", window.column},
                       {"rows", window.rows},
                       {"columns", window.columns}});
}

Json CellJson(const Matrix& matrix, const viewer::TableCell& cell) {
  Json json = Json::Object({{"index", cell.index}, {"text", cell.text}});
  if (matrix.reference && !cell.missing) json.Set("reference", cell.reference);
  if (cell.untouched) json.Set("untouched", true);
  if (cell.missing) json.Set("missing", cell.missing->reason);
  return json;
}

std::uint64_t ChosenIndex(const Question& question, const Array& array) {
  const std::uint64_t index = question.Whole("index").value_or(0);
  if (index < array.count) return index;
  throw Error(ErrorKind::kUsage, "{} has no element {}; its last is {}", array.name, index,
              array.count - 1);
}

}  // namespace

Json HeatJson(const Matrix& matrix, const viewer::Window& window, Scale scale, std::uint64_t cells,
              const viewer::Budget& budget) {
  const viewer::HeatMap map = HeatMapOf(matrix, window, cells, scale, budget);
  return Json::Object({{"array", LayoutJson(matrix)},
                       {"window", WindowJson(map.window)},
                       {"cell_rows", map.cell_rows},
                       {"cell_columns", map.cell_columns},
                       {"width", map.width},
                       {"height", map.height},
                       {"scale", ScaleJson(scale)},
                       {"low", map.low},
                       {"high", map.high},
                       {"sampled", map.sampled},
                       {"focus", map.focus ? Json(ZoomText(*map.focus)) : Json()},
                       {"missing", map.missing ? Json(map.missing->reason) : Json()},
                       {"cells", Base64(std::as_bytes(std::span(map.cells)))}});
}

std::string ZoomText(const viewer::Window& window) {
  return fmt::format("{},{},{},{}", window.row, window.column, window.rows, window.columns);
}

std::string LastingName(const StopView& stop, const Array& array) {
  if (!array.buffer) return array.name;
  const std::uint64_t address = Number(stop.state.buffers().at(*array.buffer).address);
  return array.start == 0 || address == 0 ? std::to_string(Number(*array.buffer))
                                          : Hex(address + array.start);
}

Json HeatAnswer(const Question& question) {
  const Matrix matrix = MatrixOf(question);
  const std::vector<std::uint64_t> zoom = question.Numbers("zoom");
  const viewer::Window window =
      zoom.size() == 4 ? viewer::Window{zoom[0], zoom[1], zoom[2], zoom[3]} : viewer::Window();
  return HeatJson(matrix, window, ScaleOf(question, matrix), question.detail.cells,
                  question.budget);
}

Json HistogramAnswer(const Question& question) {
  const Matrix matrix = MatrixOf(question);
  const Scale scale = ScaleOf(question, matrix);
  viewer::Budget budget = question.budget;
  // It reads everything twice, and needs no picture's worth of samples.
  budget.chunks = (budget.chunks / 4) + 1;
  const viewer::Histogram found = HistogramOf(matrix, scale, budget);
  const auto tally = [](const viewer::Histogram::Tally& each) {
    return Json::Object({{"count", each.count}, {"first", each.count != 0 ? each.first : 0}});
  };
  const auto extreme = [](const viewer::Histogram::Extreme& each) {
    return std::isfinite(each.value) ? Json::Object({{"value", each.value}, {"index", each.index}})
                                     : Json();
  };
  return Json::Object({{"array", LayoutJson(matrix)},
                       {"scale", ScaleJson(scale)},
                       {"bins", Json::ArrayOf(found.bins)},
                       {"low", found.low},
                       {"high", found.high},
                       {"least", extreme(found.least)},
                       {"greatest", extreme(found.greatest)},
                       {"mean", found.mean},
                       {"zero", tally(found.zero)},
                       {"nonzero", tally(found.nonzero)},
                       {"nan", tally(found.nan)},
                       {"infinity", tally(found.infinity)},
                       {"missing", tally(found.missing)},
                       {"sampled", found.sampled}});
}

Json TableAnswer(const Question& question) {
  const Matrix matrix = MatrixOf(question);
  const std::uint64_t middle = question.Whole("at").value_or(0);
  const auto before = [](std::uint64_t at, std::uint64_t size) {
    return at - std::min(at, size / 2);
  };
  const viewer::Window window =
      viewer::Window{before(middle / matrix.columns, kTableRows),
                     before(middle % matrix.columns, kTableColumns), kTableRows, kTableColumns}
          .Within(matrix);
  const auto row_json = [&](const auto& row) {
    return Json::ArrayOf(row, [&](const auto& cell) { return CellJson(matrix, cell); });
  };
  return Json::Object({{"array", LayoutJson(matrix)},
                       {"window", WindowJson(window)},
                       {"rows", Json::ArrayOf(TableOf(matrix, window), row_json)}});
}

Json ElementAnswer(const Question& question) {
  const Matrix matrix = MatrixOf(question);
  const std::uint64_t index = ChosenIndex(question, matrix.array);
  const viewer::TableCell cell =
      TableOf(matrix, {index / matrix.columns, index % matrix.columns, 1, 1}).at(0).at(0);
  if (cell.missing) throw Error(ErrorKind::kUsage, "{}", cell.missing->reason);
  const Shape& shape = matrix.array.shape;
  Json json = CellJson(matrix, cell);
  json.Set("place", FormatIndex(index, shape.size() > 1 && shape.back() == matrix.columns
                                           ? shape
                                           : Shape{matrix.rows(), matrix.columns}));
  json.Set("type", NameOf(matrix.array.type.fields[matrix.field].scalar));
  json.Set("number", cell.number);
  return json;
}

Json HistoryAnswer(const Question& question) {
  const Matrix matrix = MatrixOf(question);
  const Timeline& timeline = question.session.timeline(question.side, question.budget);
  const std::shared_ptr<const StopView> stop = question.view();
  Array element = matrix.array;
  element.start += ChosenIndex(question, element) * element.type.size;
  const History history = HistoryNear(timeline, element, stop->operation_id, kHistoryReach);
  const auto revision_json = [&](const Revision& revision) {
    const Step& step = timeline.steps[revision.step];
    return Json::Object({{"operation", step.operation},
                         {"stop", step.stop == kNoIndex ? Json() : Json(step.stop)},
                         {"what", Abridged(revision.what)},
                         {"short_name", timeline.routine(revision.step).signature.short_name},
                         {"is_launch", revision.is_launch},
                         {"value", element.type.Format(revision.value)},
                         {"through", revision.through},
                         {"uncertain", revision.uncertain}});
  };
  const Json type =
      element.type.is_scalar() ? Json(NameOf(element.type.scalar())) : Json(question.Text("as"));
  return Json::Object(
      {{"initial", element.type.Format(history.initial)},
       {"revisions", Json::ArrayOf(history.revisions, revision_json)},
       {"earlier", history.earlier},
       {"later", history.later},
       {"view",
        Json::Object({{"buffer", LastingName(*stop, matrix.array)},
                      {"as", type},
                      {"shape", question.Text("shape").value_or(std::to_string(matrix.columns))},
                      {"offset", Json()}})}});
}

}  // namespace warptape::cli

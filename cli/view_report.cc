// The viewer's answers about two runs.
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/diff_report.h"
#include "cli/view_api.h"
#include "inspect/abridged.h"
#include "inspect/viewer/error_curve.h"
#include "inspect/viewer/matrix_choice.h"

namespace warptape::cli {
namespace {

using viewer::MatrixChoice;
using viewer::Moment;

constexpr std::size_t kBuffersShown = 4;
constexpr std::size_t kLongestSentence = 240;
constexpr std::uint64_t kCurvePoints = 300;
// All of a long run of large buffers could take hours to read, and this many draw the same curve.
constexpr std::uint64_t kMostChunksOfCurve = std::uint64_t{1} << 17;

// Calls `visit` with each divergence, and the part of the report's JSON that stands for it.
template <typename Visit>
void ForEachDivergence(const Report& report, const Json& json, Visit visit) {
  const std::vector<Json> others = json["other_divergences"].items();
  for (std::size_t i = 0; i < report.divergences.size(); ++i) {
    visit(report.divergences[i], i == 0 ? json["first_divergence"] : others[i - 1]);
  }
}

// The fewest parameters that make the page read an array as the diff did.
Json ViewJson(viewer::Session& session, std::size_t side, const Moment& moment, const Array& wanted,
              const Shape& shape) {
  const std::shared_ptr<const StopView> stop = session.View(side, moment);
  const auto select = [&](const std::string& name) { return session.Select(side, stop, {name}); };
  Array plain = select(LastingName(*stop, wanted));
  try {
    const Array named = select(wanted.name);
    if (named.buffer == wanted.buffer && named.start == wanted.start) plain = named;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): this run has other arguments.
  }
  Json json = Json::Object(
      {{"tape", side == kA ? "a" : "b"}, {"stop", Number(*moment.stop)}, {"buffer", plain.name}});
  const bool retyped = plain.type.name != wanted.type.name;
  if (retyped) json.Set("as", wanted.type.name);
  if (retyped || plain.count != wanted.count) json.Set("count", wanted.count);
  if (shape.size() > 1 && ElementCount(shape) == wanted.count) {
    json.Set("shape", fmt::format("{}", fmt::join(shape, ",")));
  }
  return json;
}

void AddViews(const Question& question, const viewer::Budget& budget, const Moment& moment,
              const BufferDifference& buffer, Json json) {
  viewer::Session& session = question.session;
  const ElementType& type = buffer.difference.type;
  MatrixChoice choice{.moment = moment, .request = {buffer.name}};
  if (ChooseMatrix(session, choice, budget).array.type.name != type.name) {
    choice.request.type = type.name;
  }
  choice.request.count = buffer.size / type.size;
  const Array ours = ChooseMatrix(session, choice, budget).array;
  const auto view_of_a = [&] { return ViewJson(session, kA, moment, ours, buffer.shape); };
  json.Set("view", view_of_a());

  choice.show = MatrixChoice::Show::kDifference;
  if (buffer.shape.size() > 1 && ElementCount(buffer.shape) == ours.count)
    choice.request.shape = buffer.shape;
  const viewer::Matrix difference = ChooseMatrix(session, choice, budget);
  const Json pictures = Json::Object(
      {{"A", view_of_a()},
       {"B", ViewJson(session, kB, *session.Partner(kA, moment), difference.array, buffer.shape)},
       {"B − A", view_of_a()}});
  pictures["B − A"].Set("show", "difference");
  const viewer::HeatMap map =
      HeatMapOf(difference, {}, question.detail.cells, viewer::Scale::kLinear, budget);
  for (const char* name : {"A", "B", "B − A"}) {
    if (map.focus) pictures[name].Set("zoom", ZoomText(*map.focus));
  }
  json.Set("view", pictures["B − A"]);
  json.Set("pictures", pictures);
}

// As much as the overview shows. Of a later divergence, that is only a link to its first buffer.
Report Shown(Report report) {
  for (std::size_t most = kBuffersShown; Divergence& divergence : report.divergences) {
    divergence.buffers.resize(std::min(divergence.buffers.size(), std::exchange(most, 1)));
    divergence.explanation = Abridged(divergence.explanation, kLongestSentence);
    for (std::optional<StepName>& step : divergence.steps) {
      if (step) step->what = Abridged(step->what);
    }
  }
  return report;
}

}  // namespace

Json PlainReportJson(const Report& whole) {
  const Report report = Shown(whole);
  Json json = ReportJson(report);
  json.Set("headline", ReportLines(report).front());
  json.Set("lines", Json::ArrayOf(ReportLines(whole)));
  json.Set("sampled", report.partial);
  ForEachDivergence(report, json, [](const Divergence& divergence, Json part) {
    part.Set("moments", Json::Object({{"a", Json()}, {"b", Json()}}));
    for (std::size_t i = 0; const Json& each : part["buffers"].items()) {
      const BufferDifference& buffer = divergence.buffers[i++];
      Json(each).Set("label", buffer.label);
      each["first"].Set("place", FormatIndex(buffer.difference.first.index, buffer.shape));
      each["worst"].Set("place", FormatIndex(buffer.difference.worst.index, buffer.shape));
    }
  });
  return json;
}

Json ReportAnswer(const Question& question) {
  viewer::Session& session = question.session;
  const Report& report = session.report(question.budget);
  Json json = PlainReportJson(report);
  // Full effort is for the diff. The pictures are asked for one by one.
  const viewer::Budget budget{question.detail.quick_chunks, question.budget.abandoned};
  ForEachDivergence(report, json, [&](const Divergence& divergence, const Json& part) {
    Both<std::optional<Moment>> moments;
    for (const std::size_t side : kSides) {
      const std::optional<StepName>& step = divergence.steps[side];
      if (!step) continue;
      moments[side] = step->stop ? Moment{step->operation, step->stop}
                                 : session.outline(side, question.budget).EndOf(step->operation);
      part["moments"].Set(side == kA ? "a" : "b", MomentJson(moments[side]));
    }
    for (std::size_t i = 0; const Json& each : part["buffers"].items()) {
      try {
        if (moments[kA]) AddViews(question, budget, *moments[kA], divergence.buffers[i++], each);
      } catch (const Error& error) {
        Json(each).Set("why_no_picture", error.what());
      }
    }
  });
  return json;
}

Json PartnerAnswer(const Question& question) {
  if (const auto partner =
          question.session.Partner(question.side, question.moment(), question.budget)) {
    return MomentJson(partner);
  }
  throw Error(ErrorKind::kUsage, "only {} ran this operation", question.tape().name());
}

Json ErrorsAnswer(const Question& question) {
  viewer::Session& session = question.session;
  const Report& report = session.report(question.budget);
  const Pairing& pairing = session.pairing(question.budget);
  const viewer::Outline& outline = session.outline(kA, question.budget);
  const std::vector<std::uint64_t> ends = question.Numbers("launches");
  const viewer::Stretch window =
      ends.size() == 2 ? viewer::Stretch{ends[0], ends[1]} : viewer::Stretch{1, UINT64_MAX};
  viewer::Budget budget = question.budget;
  budget.chunks = std::min(budget.chunks, kMostChunksOfCurve / 8) * 8;
  const viewer::ErrorCurve curve =
      ErrorCurveOf(pairing, session.rules(), report, window, kCurvePoints, budget);
  if (curve.launches != 0 && curve.points.empty()) {
    throw Error(ErrorKind::kUsage, "A has {} launches, and none in that range", curve.launches);
  }
  const auto point_json = [&](const viewer::ErrorCurve::Point& point) {
    constexpr std::array kKinds{"same", "tolerated", "unpaired", "unknown", "different"};
    const OperationId operation{pairing.run(kA).steps[point.step].operation};
    const std::uint32_t series = outline.entries[Number(operation)].activity;
    Json json = MomentJson(outline.EndOf(operation));
    json.Set("launch", point.launch);
    json.Set("kind", kKinds[Number(point.kind)]);
    json.Set("series", series);
    json.Set("short_name", outline.activities[series].short_name);
    json.Set("absolute", point.errors.absolute);
    json.Set("relative", point.errors.relative);
    json.Set("ulps", point.errors.ulps);
    json.Set("not_finite", point.errors.not_finite);
    json.Set("beyond", point.beyond);
    return json;
  };
  return Json::Object({{"first", std::max<std::uint64_t>(window.begin, 1)},
                       {"last", std::min(window.end, curve.launches)},
                       {"divergence", curve.divergence},
                       {"sampled", curve.sampled || report.partial},
                       {"points", Json::ArrayOf(curve.points, point_json)}});
}

}  // namespace warptape::cli

#include "cli/wording.h"

#include <charconv>

#include "cli/print.h"
#include "inspect/arguments.h"

namespace warptape::cli {
namespace {

template <typename Enum>
std::string_view Pick(Enum value, std::initializer_list<std::string_view> names) {
  return Number(value) < names.size() ? names.begin()[Number(value)] : "unknown";
}

Json ScalarJson(Scalar scalar, ByteView bytes) {
  if (scalar == Scalar::kPointer) return FormatScalar(scalar, bytes);
  if (IsSignedInteger(scalar)) return static_cast<std::int64_t>(LoadBits(scalar, bytes));
  if (!IsFloat(scalar)) return LoadBits(scalar, bytes);
  // Through text, so that an f32 keeps its short form: 0.1, not 0.10000000149011612.
  const std::string text = FormatScalar(scalar, bytes);
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace

std::string_view NameOf(schema::Level level) {
  return Pick(level, {"trace", "fingerprint", "full"});
}

std::string_view NameOf(schema::Stop::Kind kind) {
  return Pick(kind, {"launch", "copy", "breakpoint", "fault", "hang"});
}

std::string_view NameOf(schema::Buffer::Kind kind) {
  return Pick(kind, {"device", "pool", "virtual", "managed", "mapped-host", "imported", "array",
                     "global", "constant"});
}

std::string_view NameOf(schema::Gap::Subject subject) {
  return Pick(subject, {"state", "timing", "code", "breakpoint"});
}

std::string_view NameOf(schema::Halt::Origin origin) {
  return Pick(origin, {"live", "matching-replay", "differing-replay", "core-dump", "sanitizer",
                       "attached"});
}

std::string_view NameOf(schema::Variable::Trust trust) {
  return Pick(trust, {"exact", "optimised-out", "cached", "extrapolated", "unreadable"});
}

std::string Hex(std::uint64_t address) { return fmt::format("{:#x}", address); }

std::string FormatDim(schema::Dim3::Reader dim) {
  return fmt::format("({},{},{})", dim.getX(), dim.getY(), dim.getZ());
}

Json ToJson(schema::Dim3::Reader dim) { return Json::Array({dim.getX(), dim.getY(), dim.getZ()}); }

Json ToJson(const ElementType& type, ByteView element) {
  if (type.is_scalar()) return ScalarJson(type.scalar(), element);
  Json object = Json::Object();
  for (const Field& field : type.fields) {
    object.Set(field.name, ScalarJson(field.scalar, element.subspan(field.offset)));
  }
  return object;
}

Json KernelJson(const Tape& tape, schema::Operation::Reader operation) {
  return operation.isLaunch() ? Json(Describe(tape.definitions(), operation)) : Json();
}

Json StopJson(const std::optional<StepName>& step) {
  return step && step->stop ? Json(Number(*step->stop)) : Json();
}

Json ToJson(const std::vector<HostFrame>& stack) {
  return Json::ArrayOf(stack, [](const HostFrame& frame) {
    return Json::Object(
        {{"function", frame.function}, {"file", frame.file}, {"address", Hex(frame.address)}});
  });
}

void AddCallSite(const CallSite& site, Json& object) {
  object.Set("ranges", Json::ArrayOf(site.ranges));
  object.Set("host_stack", ToJson(site.stack));
}

std::vector<std::string> CallSiteLines(const CallSite& site) {
  std::vector<std::string> lines;
  if (!site.ranges.empty()) lines.push_back(Labelled("in", site.Ranges()));
  if (const std::string callers = site.Callers(); !callers.empty()) {
    lines.push_back(Labelled("from", callers));
  }
  return lines;
}

void NoteIfIncomplete(const Tape& tape) {
  if (!tape.complete()) Note(tape.definitions().gaps.back().reason);
}

}  // namespace warptape::cli

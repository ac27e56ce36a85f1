#include "cli/damage.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/show_code.h"
#include "cli/show_stop.h"
#include "cli/wording.h"
#include "inspect/array.h"
#include "inspect/history.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

// Without --count, text stops here. JSON holds every element.
constexpr std::uint64_t kElementsShown = 64;

struct ShowRequest {
  std::string tape;
  std::optional<std::int64_t> stop;
  std::optional<std::string> buffer;
  std::optional<std::string> thread;
  std::optional<std::string> history;
  ArrayRequest elements;
  bool code = false;
  bool json = false;
};

void ForEachElement(const Array& array, const std::function<void(ByteView)>& visit) {
  array.ForEachPiece([&](ByteView piece) {
    for (std::size_t at = 0; at < piece.size(); at += array.type.size) {
      visit(piece.subspan(at, array.type.size));
    }
  });
}

void PrintValuesJson(const Array& array, StopId stop) {
  Json::Object({{"stop", Number(stop)},
                {"name", array.name},
                {"buffer", array.buffer ? Json(Number(*array.buffer)) : Json()},
                {"type", array.type.name},
                {"inferred", array.inferred},
                {"offset", array.first_index},
                {"count", array.count},
                {"shape", Json::ArrayOf(array.shape.empty() ? Shape{array.count} : array.shape)}})
      .PrintWith("values", [&](const Json::Sink& sink) {
        ForEachElement(array, [&](ByteView element) { sink(ToJson(array.type, element)); });
      });
}

void PrintValues(Array array, StopId stop, bool all) {
  const std::uint64_t total = array.count;
  if (!all) array.count = std::min(total, kElementsShown);
  // Missing bytes must fail the command before it prints anything.
  Bytes first(std::min<std::uint64_t>(total, 1));
  array.contents.MustRead(array.start, first);
  Line("{} at stop {}: {}[{}]{}", array.name, Number(stop), array.type.name, total,
       array.inferred ? " (type inferred; choose one with --as)" : "");
  std::uint64_t index = array.shape.size() > 1 ? 0 : array.first_index;
  ForEachElement(array, [&](ByteView element) {
    Item(FormatIndex(index++, array.shape), "{}", array.type.Format(element));
  });
  if (array.count < total) {
    Line("  and {} more; choose them with --offset and --count", Grouped(total - array.count));
  }
}

void PrintHistory(const std::string& name, const Array& element, const History& history,
                  bool json) {
  if (json) {
    return Json::Object({{"buffer", Number(*element.buffer)},
                         {"byte_offset", element.start},
                         {"type", element.type.name},
                         {"inferred", element.inferred},
                         {"initial", ToJson(element.type, history.initial)}})
        .PrintWith("history", [&](const Json::Sink& sink) {
          for (const Revision& revision : history.revisions) {
            sink(Json::Object({{"stop", Number(revision.stop)},
                               {"kernel", revision.is_launch ? Json(revision.what) : Json()},
                               {"what", revision.what},
                               {"value", ToJson(element.type, revision.value)},
                               {"through", revision.through},
                               {"uncertain", revision.uncertain}}));
          }
        });
  }
  Line("{}, the {}{} at byte {} of buffer {}, changed {}", name, element.type.name,
       element.inferred ? " (inferred)" : "", element.start, Number(*element.buffer),
       Counted(history.revisions.size(), "time"));
  Line("  {:>12}  {:<14}  as allocated", "", element.type.Format(history.initial));
  for (const Revision& revision : history.revisions) {
    std::string how = revision.what;
    if (revision.is_launch)
      how += revision.through.empty() ? ", which has no pointer to it" : ", at " + revision.through;
    if (revision.uncertain) how += ", or other work";
    Line("  {:>12}  {:<14}  {}", fmt::format("stop {}", Number(revision.stop)),
         element.type.Format(revision.value), how);
  }
}

void ShowHistory(const Tape& tape, const ShowRequest& request) {
  const std::string_view name = *request.history;
  const std::size_t open = name.rfind('[');
  const auto index = open != std::string_view::npos && name.ends_with(']')
                         ? ParseNumber(name.substr(open + 1, name.size() - open - 2))
                         : std::nullopt;
  if (!index || request.buffer) {
    throw Error(ErrorKind::kUsage, "--history needs one BUFFER[INDEX], such as 'arg0[17]'");
  }
  const Array element = SelectArray(tape, tape.At(StopNumbered(tape, request.stop.value_or(-1))),
                                    {.buffer = std::string(name.substr(0, open)),
                                     .type = request.elements.type,
                                     .offset = *index,
                                     .count = 1});
  PrintHistory(*request.history, element, HistoryOf(tape, element), request.json);
  NoteIfIncomplete(tape);
}

int RunShow(ShowRequest request) {
  if (request.code && (request.buffer || request.history)) {
    throw Error(ErrorKind::kUsage, "--code takes no BUFFER and no --history");
  }
  const Tape tape(PathOf(request.tape), {.tell = NoteDamage});
  if (request.history) {
    ShowHistory(tape, request);
    return 0;
  }
  if (!request.stop)
    throw Error(ErrorKind::kUsage, "--stop is required; 'warptape list' shows them");
  const StopView stop = tape.At(StopNumbered(tape, *request.stop));
  ArrayRequest& elements = request.elements;
  if (!request.buffer) {
    if (elements.type || elements.count || elements.offset != 0 || !elements.shape.empty()) {
      throw Error(ErrorKind::kUsage, "--as, --offset, --count and --shape need a BUFFER");
    }
    (request.code ? ShowCode : ShowStop)(tape, stop, request.thread, request.json);
    return 0;
  }
  elements.buffer = *request.buffer;
  elements.thread = request.thread;
  const Array array = SelectArray(tape, stop, elements);
  if (request.json) {
    PrintValuesJson(array, stop.id);
  } else {
    PrintValues(array, stop.id, elements.count || !elements.shape.empty());
  }
  return 0;
}

}  // namespace

Run Show(Options options) {
  const auto request = std::make_shared<ShowRequest>();
  options.Required("TAPE", request->tape, "A .wtape file");
  options.Add("BUFFER", request->buffer, kBufferHelp);
  options.Stop(request->stop);
  options.Elements(request->elements);
  options.Add("--thread THREAD", request->thread, "At a halt: BLOCK:THREAD, each as x[,y[,z]]");
  options.Add("--history ELEMENT", request->history, "Every stop that changed BUFFER[INDEX]");
  options.Flag("--code", request->code, "Source, PTX and SASS, side by side");
  options.Json(request->json);
  return [request] { return RunShow(*request); };
}

}  // namespace warptape::cli

#include "cli/options.h"
#include "cli/print.h"
#include "cli/show_stop.h"
#include "cli/wording.h"
#include "inspect/array.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

// Without --count, text stops here. JSON holds every element.
constexpr std::uint64_t kElementsShown = 64;

struct Request {
  std::string tape;
  std::optional<std::int64_t> stop;
  std::optional<std::string> buffer;
  std::optional<std::string> thread;
  ArrayRequest elements;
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

int RunShow(Request request) {
  const Tape tape(PathOf(request.tape));
  if (!request.stop)
    throw Error(ErrorKind::kUsage, "--stop is required; 'warptape list' shows them");
  const StopView stop = tape.At(StopNumbered(tape, *request.stop));
  ArrayRequest& elements = request.elements;
  if (!request.buffer) {
    if (elements.type || elements.count || elements.offset != 0 || !elements.shape.empty()) {
      throw Error(ErrorKind::kUsage, "--as, --offset, --count and --shape need a BUFFER");
    }
    ShowStop(tape, stop, request.thread, request.json);
    return 0;
  }
  elements.buffer = *request.buffer;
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
  const auto request = std::make_shared<Request>();
  options.Required("TAPE", request->tape, "A .wtape file");
  options.Add("BUFFER", request->buffer, kBufferHelp);
  options.Stop(request->stop);
  options.Elements(request->elements);
  options.Add("--thread", request->thread, "At a halt: BLOCK:THREAD, each as x[,y[,z]]");
  options.Json(request->json);
  return [request] { return RunShow(*request); };
}

}  // namespace warptape::cli

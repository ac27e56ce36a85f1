#include "inspect/verify.h"

#include "cli/json.h"
#include "cli/options.h"
#include "cli/print.h"
#include "inspect/text.h"

namespace warptape::cli {

Run Verify(Options options) {
  struct Request {
    std::string tape;
    bool json = false;
  };
  const auto request = std::make_shared<Request>();
  options.Required("TAPE", request->tape, "A .wtape file");
  options.Json(request->json);
  return [request] {
    const Verified verified = VerifyTape(PathOf(request->tape));
    if (request->json) {
      Json::Object({{"frames", verified.frames},
                    {"chunks", verified.chunks},
                    {"stops", verified.stops},
                    {"bytes", verified.bytes}})
          .Print();
    } else {
      Line("{} is intact: {}, and {} holding {}", request->tape, Counted(verified.stops, "stop"),
           Counted(verified.chunks, "chunk"), FormatSize(verified.bytes));
    }
    return 0;
  };
}

}  // namespace warptape::cli

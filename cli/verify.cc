#include "inspect/verify.h"

#include "cli/json.h"
#include "cli/options.h"
#include "cli/print.h"
#include "inspect/text.h"

namespace warptape::cli {

Run Verify(Options options) {
  return ReportOnTape(options, [](const std::string& tape, bool json) {
    const Verified verified = VerifyTape(PathOf(tape));
    if (json) {
      Json::Object({{"frames", verified.frames},
                    {"chunks", verified.chunks},
                    {"stops", verified.stops},
                    {"bytes", verified.bytes}})
          .Print();
    } else {
      Line("{} is intact: {}, and {} holding {}", tape, Counted(verified.stops, "stop"),
           Counted(verified.chunks, "chunk"), FormatSize(verified.bytes));
    }
  });
}

}  // namespace warptape::cli

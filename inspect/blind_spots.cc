#include "inspect/blind_spots.h"

#include <algorithm>

namespace warptape {

std::vector<std::string> BlindSpots(const Timeline& run) {
  std::vector<std::string> doubts;
  const Tape& tape = run.tape();
  const auto doubt = [&](std::string_view text) {
    doubts.push_back(text.starts_with(tape.name()) ? std::string(text)
                                                   : fmt::format("{}: {}", tape.name(), text));
  };
  for (const Gap& gap : tape.definitions().gaps) {
    if (gap.subject == schema::Gap::Subject::STATE) doubt(gap.reason);
  }
  // A copy to the host changes nothing, so it needs no stop.
  StepIndex unswept = 0;
  while (unswept < run.end() &&
         (run.steps[unswept].stop != kNoIndex || run.routine(unswept).action == Action::kDownload))
    ++unswept;
  if (run.steps.empty()) {
    doubt("no operation ran");
  } else if (tape.definitions().run.getLevel() == schema::Level::TRACE) {
    doubt("--level trace records no memory. Record with --level fingerprint or full.");
  } else if (unswept < run.end()) {
    doubt(fmt::format("memory was not recorded after {}", run.NameOf(unswept).Brief()));
  }
  const auto blind = std::ranges::find_if(run.buffers, [](const Allocation& buffer) {
    return buffer.baseline.empty() && buffer.size != 0 && buffer.kernel_argument;
  });
  if (blind != run.buffers.end() && doubts.empty()) {
    doubt(fmt::format("kernels were given {}, whose contents were not recorded", blind->Label()));
  }
  return doubts;
}

}  // namespace warptape

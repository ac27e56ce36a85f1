#include "cli/info.h"

#include <fmt/chrono.h>

#include <map>

#include "cli/damage.h"
#include "cli/info_kernels.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/show_halt.h"
#include "cli/view_page.h"
#include "cli/wording.h"
#include "formats/whole_file.h"
#include "inspect/halt.h"
#include "inspect/run_facts.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

struct Timings {
  std::uint64_t cupti = 0;
  std::uint64_t agent = 0;
};

Timings CountTimings(const Tape& tape) {
  Timings timings;
  tape.ForEachTiming([&](schema::Timing::Reader timing) {
    ++(timing.getSource() == schema::Timing::Clock::CUPTI ? timings.cupti : timings.agent);
  });
  return timings;
}

Json EndingJson(const std::optional<schema::Ending::Reader>& ending) {
  if (!ending) return {};
  Json json = Json::Object();
  if (ending->isExitStatus()) json.Set("exit_status", ending->getExitStatus());
  if (ending->isSignal()) json.Set("signal", ending->getSignal());
  if (ending->isHang()) json.Set("hang", true);
  return json;
}

}  // namespace

Json InfoJson(const Tape& tape) {
  const Definitions& facts = tape.definitions();
  const auto text = [](capnp::Data::Reader data) { return AsText(AsBytes(data)); };
  const auto gap = [](const Gap& item) {
    return Json::Object({{"reason", item.reason},
                         {"subject", NameOf(item.subject)},
                         {"from_operation", Number(item.from)}});
  };
  const auto context = [](const auto& entry) {
    return Json::Object({{"gpu", AsText(entry.second.getGpu())},
                         {"architecture", entry.second.getArchitecture()},
                         {"driver", DriverOf(entry.second)}});
  };
  const auto module = [](const auto& entry) {
    return Json::Object(
        {{"origin", AsText(entry.second.getOrigin())},
         {"kind", entry.second.getKind() == schema::Module::Kind::PTX ? "ptx" : "cubin"},
         {"architecture", entry.second.getArchitecture()}});
  };
  const Timings timings = CountTimings(tape);
  const std::optional<StopView> fatal = FatalStop(tape);
  return Json::Object(
      {{"complete", tape.complete()},
       {"level", NameOf(facts.run.getLevel())},
       {"stops", tape.counts().stops},
       {"operations", tape.counts().operations},
       {"launches", tape.counts().launches},
       {"command", Json::ArrayOf(facts.run.getArguments(), text)},
       {"folder", text(facts.run.getFolder())},
       {"environment", Json::ArrayOf(facts.run.getEnvironment(), text)},
       {"host", AsText(facts.run.getHost())},
       {"rank", facts.run.getRank() >= 0 ? Json(facts.run.getRank()) : Json()},
       {"selection",
        Json::ArrayOf(facts.run.getSelection(), [](auto option) { return AsText(option); })},
       {"live", facts.run.getLive()},
       {"imported", facts.run.getImported()},
       {"contexts", Json::ArrayOf(facts.contexts, context)},
       {"modules", Json::ArrayOf(facts.modules, module)},
       {"audit", facts.audit ? Json::Object({{"agent_launches", facts.audit->getAgentLaunches()},
                                             {"cupti_launches", facts.audit->getCuptiLaunches()}})
                             : Json()},
       {"ending", EndingJson(facts.ending)},
       {"fatal", fatal ? FatalJson(tape, *fatal) : Json()},
       {"duration_ns", facts.ending ? Json(facts.ending->getDuration()) : Json()},
       {"output_tail", facts.ending ? Json(text(facts.ending->getOutputTail())) : Json()},
       {"timings", Json::Object({{"cupti", timings.cupti}, {"agent", timings.agent}})},
       {"gaps", Json::ArrayOf(facts.gaps, gap)}});
}

namespace {

void PrintRun(const Definitions& facts) {
  const schema::Run::Reader run = facts.run;
  Item(run.getImported() ? "from" : "ran", "{}{}", CommandLine(run),
       run.getLive() ? "  (under cuda-gdb)" : "");
  if (run.getHost().size() != 0) {
    Item("where", "{}:{}", AsText(run.getHost()), AsText(AsBytes(run.getFolder())));
  }
  if (run.getStartedAt() != 0) {
    Item("when", "{:%F %T} UTC",
         fmt::gmtime(static_cast<std::time_t>(run.getStartedAt() / 1'000'000'000)));
  }
  if (run.getRank() >= 0) Item("rank", "{}", run.getRank());
  for (const auto option : run.getSelection()) Item("only", "{}", AsText(option));
  for (const auto variable : run.getEnvironment()) Item("env", "{}", AsText(AsBytes(variable)));
  for (const auto& [id, context] : facts.contexts) {
    Item("gpu", "{}, driver for CUDA {}", GpuOf(context), DriverOf(context));
  }
  std::map<std::string, std::uint64_t> images;
  for (const auto& [id, module] : facts.modules) {
    const std::string_view origin = AsText(module.getOrigin());
    ++images[fmt::format("{} from {}", ImageOf(module),
                         origin.empty() ? "the program's memory" : origin)];
  }
  for (const auto& [image, count] : images)
    Item("code", "{} of {}", Counted(count, "module"), image);
  if (facts.ending && !run.getImported()) {
    Item("ended", "with {}, after {}", EndingOf(*facts.ending),
         FormatDuration(facts.ending->getDuration()));
  }
}

// How a run that went wrong ended.
void PrintLastWords(const Tape& tape) {
  constexpr std::size_t kLinesShown = 5;
  const std::optional<StopView> fatal = FatalStop(tape);
  if (fatal) {
    for (const std::string& line : FatalLines(tape, *fatal)) Line("{}", line);
  }
  const std::optional<schema::Ending::Reader>& ending = tape.definitions().ending;
  if (!ending || (!fatal && ending->isExitStatus() && ending->getExitStatus() == 0)) return;
  const std::string_view output = AsText(AsBytes(ending->getOutputTail()));
  std::vector<std::string_view> lines = Split(output, '\n');
  std::erase(lines, "");
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), kLinesShown))) {
    Item("output", "{}", line);
  }
}

void PrintText(const Tape& tape) {
  const Definitions& facts = tape.definitions();
  Line("{}: {} tape at level {}, {}", tape.name(), tape.complete() ? "a complete" : "an incomplete",
       NameOf(facts.run.getLevel()), FormatSize(tape.file().size()));
  PrintRun(facts);
  PrintLastWords(tape);
  Item("holds", "{}, {}, {} of {}", Counted(tape.counts().stops, "stop"),
       Counted(tape.counts().operations, "operation"), Counted(tape.counts().launches, "launch"),
       Counted(facts.kernels.size(), "kernel"));
  if (facts.audit) {
    Item("audit", "the agent saw {}, and CUPTI {}",
         Counted(facts.audit->getAgentLaunches(), "launch"),
         Grouped(facts.audit->getCuptiLaunches()));
  }
  if (facts.gaps.empty()) Item("gaps", "none");
  for (const Gap& gap : facts.gaps) Item("gap", "{}: {}", NameOf(gap.subject), gap.reason);
}

}  // namespace

Run Info(Options options) {
  struct Request {
    std::string tape;
    bool kernels = false;
    std::optional<std::string> html;
    bool force = false;
    bool json = false;
  };
  const auto request = std::make_shared<Request>();
  options.Required("TAPE", request->tape, "A .wtape file");
  options.Flag("--kernels", request->kernels, "Give each kernel's count and time instead");
  options.Add("--html FILE", request->html,
              "Also write the summary as one self-contained web page");
  options.Force(request->force);
  options.Json(request->json);
  return [request] {
    const Tape tape(PathOf(request->tape), {.tell = NoteDamage, .end_at_damage = request->kernels});
    if (request->html) {
      WriteWhole(PathOf(*request->html), Overwrite{request->force}, [&](File file) {
        file.Append(AsBytes(std::string_view(InfoPage(tape))));
        file.Close();
      });
    }
    if (request->kernels) {
      PrintKernels(tape, request->json);
    } else {
      request->json ? InfoJson(tape).Print() : PrintText(tape);
    }
    return 0;
  };
}

}  // namespace warptape::cli

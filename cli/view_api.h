// The questions that the viewer's page asks, and their answers in JSON. The server and the saved
// pages both go through here. inspect/viewer/page/answers.d.ts gives each answer's shape.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/json.h"
#include "inspect/viewer/heat_map.h"
#include "inspect/viewer/session.h"

namespace warptape::cli {

using Parameters = std::map<std::string, std::string>;

// How much an answer may hold.
struct Detail {
  // Along each side of a heat map.
  std::uint64_t cells = 512;
  // Of a query without effort=full. This many take about 20 ms.
  std::uint64_t quick_chunks = 192;
  // On one page of the list.
  std::size_t buffers = 40;
  // Of each row of the timeline.
  std::uint64_t spans = 500;
};

class Question {
 public:
  Question(viewer::Session& of, const Parameters& parameters, const Detail& limits,
           std::function<bool()> abandoned);

  // These throw kUsage for a parameter that makes no sense.
  [[nodiscard]] std::optional<std::string> Text(const std::string& name) const;
  [[nodiscard]] std::vector<std::uint64_t> Numbers(const std::string& name) const;
  [[nodiscard]] std::optional<std::uint64_t> Whole(const std::string& name) const;
  // From `stop` or `op`, or else the first.
  [[nodiscard]] viewer::Moment moment() const;
  [[nodiscard]] std::shared_ptr<const StopView> view() const {
    return session.View(side, moment());
  }
  [[nodiscard]] const Tape& tape() const { return session.tape(side); }
  [[nodiscard]] const viewer::Outline& outline() const { return session.outline(side, budget); }

  viewer::Session& session;
  const Detail& detail;
  std::size_t side = kA;
  viewer::Budget budget;

 private:
  const Parameters& parameters_;
};

// What cannot be answered gives {"failed": REASON}.
[[nodiscard]] Json Answer(std::string_view name, viewer::Session& session,
                          const Parameters& parameters, const Detail& detail,
                          std::function<bool()> abandoned = {});

// The answers, in view_timeline.cc, view_memory.cc, view_code.cc and view_report.cc.
Json StartAnswer(const Question& question);
Json InfoAnswer(const Question& question);
Json KernelsAnswer(const Question& question);
Json TimelineAnswer(const Question& question);
Json StopAnswer(const Question& question);
Json SearchAnswer(const Question& question);
Json HeatAnswer(const Question& question);
Json HistogramAnswer(const Question& question);
Json TableAnswer(const Question& question);
Json ElementAnswer(const Question& question);
Json HistoryAnswer(const Question& question);
Json CodeAnswer(const Question& question);
Json SourceAnswer(const Question& question);
Json ChangedLinesAnswer(const Question& question);
Json HaltAnswer(const Question& question);
Json ThreadAnswer(const Question& question);
Json ReportAnswer(const Question& question);
Json PartnerAnswer(const Question& question);
Json ErrorsAnswer(const Question& question);

// Parts that several answers share.
[[nodiscard]] Json MomentJson(const std::optional<viewer::Moment>& moment);
[[nodiscard]] Json HeatJson(const viewer::Matrix& matrix, const viewer::Window& window,
                            viewer::Scale scale, std::uint64_t cells, const viewer::Budget& budget);
// Without links into a tape.
[[nodiscard]] Json PlainReportJson(const Report& whole);
// "breakpoint", "fault" or "hang"; or "crash", for the host's.
[[nodiscard]] std::string_view HaltKindOf(const StopView& stop);
// As the parameter `zoom` takes it.
[[nodiscard]] std::string ZoomText(const viewer::Window& window);
// The name that means the start of this array at any stop.
[[nodiscard]] std::string LastingName(const StopView& stop, const Array& array);

}  // namespace warptape::cli

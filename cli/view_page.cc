#include "cli/view_page.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/base64.h"
#include "cli/disassembler.h"
#include "cli/view_api.h"
#include "inspect/diff/runs.h"
#include "inspect/viewer/page_files.h"

namespace warptape::cli {
namespace {

constexpr std::size_t kMostAnswerBytes = 800'000;
constexpr std::uint64_t kMostStopsSaved = 200;
// Nothing refines a saved picture. So those that the page opens on are exact up to 256 MiB, and the
// many others up to 32 MiB.
constexpr Detail kSavedDetail{.cells = 256, .quick_chunks = 4096, .spans = 150};
constexpr Detail kLesserDetail{.cells = 256, .quick_chunks = 512, .spans = 150};

// The modules go in as data: URLs behind an import map, which needs no bundler. The policy lets
// nothing else run and nothing leave, even if some text from a tape were ever taken for markup.
std::string Assemble(const std::optional<std::string>& answers) {
  std::string style;
  Json imports = Json::Object();
  for (const viewer::PageFile& file : viewer::PageFiles()) {
    if (file.name.ends_with(".css")) {
      style += file.text;
    } else {
      imports.Set(fmt::format("warptape/{}", file.name),
                  "data:text/javascript;charset=utf-8;base64," + Base64(AsBytes(file.text)));
    }
  }
  // In JSON a '<' can only be inside a string, where its escape means the same.
  std::string data;
  for (const char c : answers.value_or("null")) {
    c == '<' ? data.append("\\u003c") : data.append(1, c);
  }
  // No tape can hold the fingerprint of a text that it is part of.
  const Fingerprint nonce = FingerprintOf(AsBytes(std::string_view(data)));
  return fmt::format(
      R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; connect-src {1}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width">
<meta name="referrer" content="no-referrer">
<title>warptape</title>
<link rel="icon" href="data:,">
<style nonce="{0}">{2}</style>
<body>
<noscript>This page needs JavaScript. If a CI server forbids it, download the file and open that.</noscript>
<script type="application/json" id="answers">{3}</script>
<script type="importmap" nonce="{0}">{4}</script>
<script type="module" nonce="{0}">import "warptape/main.js";</script>
</html>
)",
      fmt::format("{:016x}{:016x}", nonce.low, nonce.high), answers ? "'none'" : "'self'", style,
      data, Json::Object({{"imports", imports}}).Compact());
}

// Answers, filed as inspect/viewer/page/api.js looks them up.
class Shelf {
 public:
  static std::string Key(std::string_view name, const Parameters& parameters) {
    std::vector<std::string> parts;
    for (const auto& [key, value] : parameters) parts.push_back(fmt::format("{}={}", key, value));
    return fmt::format("{}?{}", name, fmt::join(parts, "&"));
  }

  // Gives whether there was room.
  bool Put(const std::string& key, const Json& answer, bool needed) {
    const std::string text = answer.Compact();
    if (!needed && text_.size() + text.size() > kMostAnswerBytes) return false;
    text_ += fmt::format("{}{}:{}", text_.empty() ? "" : ",", Json(key).Compact(), text);
    return true;
  }
  [[nodiscard]] std::string Page() const { return Assemble("{" + text_ + "}"); }

 private:
  std::string text_;
};

Parameters With(Parameters parameters, const Parameters& more) {
  for (const auto& [key, value] : more) parameters[key] = value;
  return parameters;
}

// Asks what the page will ask, the most wanted first.
class Saver {
 public:
  explicit Saver(viewer::Session& session) : session_(session) {}

  std::string Page() {
    const std::vector<Json> tapes = Ask("start", {}, true)["tapes"].items();
    const Json report = compares() ? Ask("report", {}, true) : Json();
    for (std::size_t side = 0; side < tapes.size(); ++side) {
      for (const char* name : {"info", "stop"}) Ask(name, TapeQuery(side), true);
      Ask("timeline", With(TapeQuery(side), {{"axis", "order"}}), side == kA);
      Ask("kernels", TapeQuery(side));
      AddStop(side, tapes[side]["failure"], /*with_code=*/true);
    }
    if (compares()) {
      shelf_.Put(Shelf::Key("errors", {}), Answer("errors", session_, {}, kLesserDetail), false);
    }
    AddDivergence(report["first_divergence"]);
    for (std::size_t side = 0; side < tapes.size(); ++side) {
      Ask("timeline", With(TapeQuery(side), {{"axis", "time"}}));
    }
    for (const Json& other : report["other_divergences"].items()) AddDivergence(other);
    for (std::size_t side = 0; side < tapes.size(); ++side) AddFirstStops(side);
    for (std::size_t side = 0; side < tapes.size(); ++side) {
      AddDefaultBuffer(MomentQuery(side, tapes[side]["failure"]));
    }
    return shelf_.Page();
  }

 private:
  [[nodiscard]] bool compares() const { return session_.size() == 2; }
  static Parameters TapeQuery(std::size_t side) { return {{"tape", side == kA ? "a" : "b"}}; }

  // Only the tape, for a moment that is null.
  static Parameters MomentQuery(std::size_t side, const Json& moment) {
    const auto stop = moment["stop"].integer();
    const auto operation = moment["operation"].integer();
    if (!operation) return TapeQuery(side);
    return With(TapeQuery(side),
                {{stop ? "stop" : "op", std::to_string(stop.value_or(*operation))}});
  }

  Json Ask(std::string_view name, const Parameters& parameters, bool needed = false) {
    const auto [entry, added] = asked_.try_emplace(Shelf::Key(name, parameters));
    if (added) {
      entry->second = Answer(name, session_, parameters, detail_);
      const bool kept = shelf_.Put(entry->first, entry->second, needed);
      full_ |= !kept && name == "stop";
    }
    return entry->second;
  }

  Json AddStop(std::size_t side, const Json& moment, bool with_code) {
    if (!moment["operation"].integer()) return {};
    const Parameters at = MomentQuery(side, moment);
    Json stop = Ask("stop", at);
    if (compares()) Ask("partner", at);
    if (!with_code) return stop;
    Parameters function;
    if (stop["is_halt"].boolean() == true) {
      Ask("halt", at);
      const Json thread = Ask("thread", at);
      for (const Json& memory : thread["memories"].items()) {
        AddArray(With(at, {{"buffer", *memory.text()}, {"of", *thread["owner"].text()}}), {});
      }
      const std::vector<Json> frames = thread["frames"].items();
      if (!frames.empty()) {
        const Json& own = frames.at(static_cast<std::size_t>(*thread["own_frame"].integer()));
        Ask("source", With(TapeQuery(side), {{"path", *own["file"].text()}}));
        const std::string symbol = *own["symbol"].text();
        if (!symbol.empty() && symbol != stop["launch"]["symbol"].text())
          function["function"] = symbol;
      }
    }
    const std::optional<std::int64_t> kernel = stop["launch"]["kernel"].integer();
    if (!kernel) return stop;
    const Json code =
        Ask("code", With(With(TapeQuery(side), function), {{"kernel", std::to_string(*kernel)}}));
    if (const std::vector<Json> files = code["files"].items(); !files.empty()) {
      Ask("source", With(TapeQuery(side), {{"path", *files.front().text()}}));
    }
    if (compares()) Ask("changed_lines", With(at, function));
    return stop;
  }

  void AddArray(Parameters view, const std::vector<std::string>& indices) {
    Ask("heat", view);
    view.erase("zoom");
    for (const char* name : {"histogram", "table"}) Ask(name, view);
    for (const std::string& index : indices) {
      Ask("table", With(view, {{"at", index}}));
      Ask("element", With(view, {{"index", index}}));
    }
    view.erase("show");
    for (const std::string& index : indices) Ask("history", With(view, {{"index", index}}));
  }

  void AddDefaultBuffer(const Parameters& query) {
    const Json stop = Ask("stop", query);
    const std::optional<std::string> buffer = stop["default_buffer"].text();
    if (buffer)
      AddArray(With(MomentQuery(query.at("tape") == "a" ? kA : kB, stop), {{"buffer", *buffer}}),
               {});
  }

  void AddDivergence(const Json& divergence) {
    AddStop(kA, divergence["moments"]["a"], false);
    AddStop(kB, divergence["moments"]["b"], false);
    const auto add_buffer = [&](const Json& buffer) {
      for (const char* picture : {"B − A", "A", "B"}) {
        Parameters view;
        for (const char* key : {"tape", "stop", "buffer", "as", "count", "shape", "show", "zoom"}) {
          const Json value = buffer["pictures"][picture][key];
          if (value.text() || value.integer()) view[key] = value.text().value_or(value.Compact());
        }
        if (view.empty()) continue;
        AddArray(view, {buffer["first"]["index"].Compact(), buffer["worst"]["index"].Compact()});
        if (view.erase("zoom") != 0 && view.contains("show")) Ask("heat", view);
      }
    };
    const std::vector<Json> buffers = divergence["buffers"].items();
    if (!buffers.empty()) add_buffer(buffers.front());
    if (compares()) detail_ = kLesserDetail;
    AddStop(kA, divergence["moments"]["a"], true);
    AddStop(kB, divergence["moments"]["b"], true);
    std::ranges::for_each(buffers, add_buffer);
  }

  void AddFirstStops(std::size_t side) {
    Json moment = Ask("stop", TapeQuery(side));
    for (std::uint64_t i = 0; i < kMostStopsSaved && !full_; ++i) {
      const Json stop = AddStop(side, moment, false);
      if (stop["is_halt"].boolean() == true) AddStop(side, moment, true);
      moment = stop["moves"]["next"];
    }
  }

  viewer::Session& session_;
  std::map<std::string, Json> asked_;
  Shelf shelf_;
  Detail detail_ = kSavedDetail;
  // Not even a stop fits any more.
  bool full_ = false;
};

}  // namespace

std::string LivePage() { return Assemble({}); }

std::string InfoPage(const Tape& tape) {
  viewer::Session session(tape, nullptr, {}, LocalDisassembler());
  return Saver(session).Page();
}

std::string DiffPage(const Report& report, const Tape& a, const Tape& b, const Rules& rules) {
  viewer::Session session(a, &b, rules, LocalDisassembler());
  session.UseReport(report);
  return Saver(session).Page();
}

std::string DiffPage(const Tape& a, const Tape& b, const Rules& rules, const Tape* again,
                     Report& report) {
  viewer::Session session(a, &b, rules, LocalDisassembler());
  report = DiffRuns(session.pairing(), rules, again);
  session.UseReport(report);
  return Saver(session).Page();
}

std::string DiffPage(const Report& report, const std::optional<Both<Array>>& arrays) {
  Shelf shelf;
  const auto tape_json = [](const std::string& name) { return Json::Object({{"name", name}}); };
  shelf.Put("start?",
            Json::Object({{"tapes", Json::ArrayOf(report.names, tape_json)},
                          {"compares", true},
                          {"has_stops", false}}),
            true);
  const Json json = PlainReportJson(report);
  if (arrays && !report.divergences.empty()) {
    const BufferDifference& found = report.divergences.front().buffers.front();
    Both<Array> typed = *arrays;
    for (Array& array : typed) {
      array.type = found.difference.type;
      array.count = found.size / array.type.size;
    }
    const std::uint64_t columns =
        found.shape.size() > 1 ? found.shape.back() : viewer::GuessColumns(typed[kA].count, 0);
    Json pictures = Json::Object();
    const auto draw = [&](const std::string& name, const Array& array, std::optional<Array> minus) {
      const auto scale = minus ? viewer::Scale::kLogarithmic : viewer::Scale::kLinear;
      pictures.Set(name, Json::Object({{"buffer", name}}));
      shelf.Put(Shelf::Key("heat", {{"buffer", name}}),
                HeatJson({.array = array,
                          .reference = std::move(minus),
                          .columns = std::max<std::uint64_t>(columns, 1)},
                         {}, scale, kSavedDetail.cells, {kSavedDetail.quick_chunks}),
                true);
    };
    draw("A", typed[kA], {});
    draw("B", typed[kB], {});
    draw("B − A", typed[kB], typed[kA]);
    json["first_divergence"]["buffers"].items().front().Set("pictures", pictures);
  }
  shelf.Put("report?", json, true);
  return shelf.Page();
}

}  // namespace warptape::cli

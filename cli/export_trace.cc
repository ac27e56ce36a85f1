#include "cli/export_trace.h"

#include <fmt/ranges.h>

#include "cli/print.h"
#include "cli/wording.h"
#include "formats/whole_file.h"
#include "inspect/run_facts.h"
#include "inspect/text.h"
#include "inspect/trace.h"

namespace warptape::cli {
namespace {

// The format counts in microseconds. Through a double, a long run would lose its nanoseconds.
std::string Microseconds(std::uint64_t time) {
  return fmt::format("{}.{:03}", time / 1000, time % 1000);
}

// Events are formatted, not built as values: that is ten times as fast, and there are millions.
class EventFile {
 public:
  explicit EventFile(File file) : file_(std::move(file)) {}

  template <typename... Args>
  void Add(fmt::format_string<Args...> members, Args&&... args) {
    text_ += std::exchange(separator_, ",\n");
    text_ += R"({"pid":1,)";
    fmt::format_to(std::back_inserter(text_), members, std::forward<Args>(args)...);
    text_ += '}';
    if (text_.size() < (1 << 20)) return;
    file_.Append(AsBytes(text_));
    text_.clear();
  }

  void Close(const Json& about) {
    text_ += fmt::format("\n],\"otherData\":{}}}\n", about.Compact());
    file_.Append(AsBytes(text_));
    file_.Close();
  }

 private:
  File file_;
  std::string text_ = R"({"traceEvents":[)";
  std::string_view separator_ = "\n";
};

std::string DetailsOf(const Trace::Slice& slice) {
  if (!slice.operation) return "";
  std::string details = fmt::format(R"("operation":{})", Number(*slice.operation));
  if (slice.stop) details += fmt::format(R"(,"stop":{})", Number(*slice.stop));
  if (slice.kind != "launch") return details;
  return details + fmt::format(R"(,"grid":[{}],"block":[{}])", fmt::join(slice.grid, ","),
                               fmt::join(slice.block, ","));
}

void WriteEvents(const Trace& trace, const std::string& title, EventFile& out) {
  out.Add(R"("ph":"M","name":"process_name","args":{{"name":{}}})", Json(title).Compact());
  std::vector<std::string> names;
  for (const std::string& name : trace.names) names.push_back(Json(name).Compact());
  // Perfetto takes thread 1 of process 1 for its main thread, so the tracks start after it. It
  // prints each thread's number after its name.
  std::size_t thread = 1;
  for (const Trace::Track& track : trace.tracks) {
    out.Add(R"("tid":{},"ph":"M","name":"thread_name","args":{{"name":{}}})", ++thread,
            Json(track.name + ", track").Compact());
    for (const Trace::Slice& slice : track.slices) {
      out.Add(R"("tid":{},"ph":"X","cat":"{}","name":{},"ts":{},"dur":{},"args":{{{}}})", thread,
              slice.kind, names[slice.name], Microseconds(slice.start),
              Microseconds(slice.end - slice.start), DetailsOf(slice));
    }
  }
  for (const Trace::Halt& halt : trace.halts) {
    out.Add(R"("ph":"i","s":"p","cat":"halt","name":{},"ts":{},"args":{{"stop":{}}})",
            Json(fmt::format("{}: {}", NameOf(halt.kind), halt.location)).Compact(),
            Microseconds(halt.time), Number(halt.stop));
  }
  for (const Trace::Memory& memory : trace.memory) {
    out.Add(R"("ph":"C","name":"live memory","ts":{},"args":{{"bytes":{}}})",
            Microseconds(memory.time), memory.live_bytes);
  }
}

}  // namespace

void ExportTrace(const Tape& tape, const std::filesystem::path& path, Overwrite overwrite) {
  const Trace trace = TraceOf(tape);
  const Definitions& facts = tape.definitions();
  WriteWhole(path, overwrite, [&](File file) {
    EventFile out(std::move(file));
    WriteEvents(trace, CommandLine(facts.run), out);
    out.Close(Json::Object({{"level", NameOf(facts.run.getLevel())},
                            {"distortions", Json::ArrayOf(trace.distortions)},
                            {"gaps", Json::ArrayOf(facts.gaps, std::mem_fn(&Gap::reason))}}));
  });
  NoteIfIncomplete(tape);
  for (const std::string& why : trace.distortions) Note("the times are distorted: " + why);
  if (trace.untimed != 0) {
    Note(fmt::format("the trace leaves out {} that the tape has no time for",
                     Counted(trace.untimed, "launch")));
  }
}

}  // namespace warptape::cli

// One stop as an editor sees it. The numbers that it hands out last until the next stop.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cli/json.h"
#include "inspect/array.h"
#include "inspect/viewer/session.h"
#include "inspect/viewer/stop_facts.h"

namespace warptape::cli {

// What lasts from stop to stop.
struct EditorState {
  // From our lines to the editor's.
  int line_shift = 0;
  int first_column = 1;
  // Code has other addresses in each replay, or none on the tape. So function N, from 1, is said
  // to start at N << 32. Each is a module and a mangled name.
  std::vector<std::pair<std::uint32_t, std::string>> functions;
};

class DapStop {
 public:
  // Thread 1 is `thread`, or else the one that stopped. Throws kUsage.
  DapStop(viewer::Session& session, const viewer::Moment& moment, EditorState& editor,
          const std::optional<ThreadPlace>& thread = {});

  // Gives the response's body, or throws.
  [[nodiscard]] Json Handle(const std::string& command, const Json& arguments);
  // "stop 3: breakpoint in relax"
  [[nodiscard]] std::string Headline() const;

 private:
  struct EditorThread {
    std::string name;
    std::function<viewer::Focus()> focus;
    bool on_gpu = true;
  };
  struct EditorFrame {
    viewer::Focus focus;
    // Absent for the launch itself.
    std::optional<schema::Frame::Reader> frame;
  };
  // Gives `count` children from `start` on; all where `count` is zero.
  using Children = std::function<Json(std::uint64_t start, std::uint64_t count)>;

  // In dap_stop.cc.
  void ListThreads(const std::optional<ThreadPlace>& first);
  Json StackTrace(const Json& arguments);
  Json FrameJson(EditorFrame frame, std::string_view name, SourcePlace place);
  [[nodiscard]] Json SourceJson(std::string_view path) const;
  [[nodiscard]] Json SourceContent(const Json& arguments) const;
  [[nodiscard]] Json ExceptionInfo() const;
  [[nodiscard]] Json Disassemble(const Json& arguments) const;
  [[nodiscard]] std::string CodeAddress(schema::Kernel::Reader kernel, capnp::Text::Reader symbol,
                                        std::uint32_t offset) const;

  // In dap_variables.cc.
  [[nodiscard]] const EditorFrame& FrameNumbered(const Json& id);
  Json Scopes(const Json& arguments);
  Json Variables(const Json& arguments);
  Json Evaluate(const Json& arguments);
  [[nodiscard]] Json ReadMemory(const Json& arguments) const;
  std::size_t Refer(Children children);
  std::size_t ReferToList(std::function<Json()> list);
  Json VariableJson(schema::Variable::Reader variable);
  Json ArgumentsJson();
  Json BuffersJson(std::uint64_t start, std::uint64_t count);
  Json MemoryJson(const viewer::Focus& focus);
  // Lets the editor open a variable as the array that `select` gives, or says why it cannot.
  void AddElements(Json& variable, const std::function<Array()>& select);
  // It shares the stop's fingerprints, which take 16 MB for 60 GiB.
  [[nodiscard]] Contents ContentsOf(const BufferState& buffer) const;
  [[nodiscard]] Array ArrayNamed(const std::string& name) const;

  viewer::Session& session_;
  const Tape& tape_;
  CodeView& code_;
  EditorState& editor_;
  viewer::Moment moment_;
  std::shared_ptr<const StopView> stop_;
  std::vector<EditorThread> threads_;
  std::vector<EditorFrame> frames_;
  std::vector<Children> references_;
  // Memory without a device address. Number N is "memory:N".
  std::vector<Contents> memories_;
};

}  // namespace warptape::cli

// What the viewer and the debug adapter both list of a stop.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inspect/arguments.h"
#include "inspect/element_type.h"
#include "inspect/halt.h"

namespace warptape::viewer {

struct ShownArgument {
  // As `show` takes it. A pointer inside a struct is listed after the struct, as "arg2+16".
  std::string name;
  std::string source_name;
  std::string type;
  std::string value;
  // Where it points into a live buffer.
  const BufferState* buffer = nullptr;
  std::uint64_t offset = 0;
};

[[nodiscard]] std::vector<ShownArgument> ShownArguments(const std::vector<Argument>& arguments,
                                                        const StopView& stop);

// Each way in which the stop's changes may not be its operation's, as a sentence.
[[nodiscard]] std::vector<std::string> DoubtsAbout(const StopView& stop);

// The address in a debugger's text for a pointer, where a live buffer holds it.
[[nodiscard]] std::optional<std::uint64_t> AddressIn(const StopView& stop,
                                                     schema::Variable::Reader variable);
// What a variable of pointer type points to, where that is a plain number.
[[nodiscard]] std::optional<ElementType> PointeeOf(schema::Variable::Reader variable);

// One thread of a halt, as far as the tape holds it.
struct Focus {
  // Absent for the host, and for a warp of which only the position was recorded.
  std::optional<Held<schema::Thread>> thread;
  // A place in Halt.warps.
  std::optional<std::uint32_t> warp;
  Frames frames;
  // Which of "shared" and "local" the stop holds, and the ArrayRequest::thread that selects them.
  std::vector<std::string> memories;
  std::string owner;
};

// The thread that stopped; some thread of a warp; and a given thread. These two throw kUsage.
[[nodiscard]] Focus FocusOn(const Tape& tape, const StopView& stop);
[[nodiscard]] Focus FocusOnWarp(const Tape& tape, const StopView& stop, std::uint64_t warp);
[[nodiscard]] Focus FocusOnThread(const Tape& tape, const StopView& stop, const ThreadPlace& place);

// The place of OwnFrame among them.
[[nodiscard]] std::uint32_t OwnDepth(Frames frames);
// A thread's number within its block. A warp is 32 of these.
[[nodiscard]] std::uint64_t RankInBlock(const StopView& stop, schema::Dim3::Reader thread);
// "1,0,0:17,0,0", as ParseThreadPlace takes it.
[[nodiscard]] std::string NameOfThread(schema::Thread::Reader thread);

}  // namespace warptape::viewer

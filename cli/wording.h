// The parts of a tape as reports spell them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/json.h"
#include "formats/tape.h"
#include "inspect/call_site.h"
#include "inspect/element_type.h"
#include "inspect/step_name.h"

namespace warptape::cli {

// These give "unknown" for a value that a later warptape added.
[[nodiscard]] std::string_view NameOf(schema::Level level);
[[nodiscard]] std::string_view NameOf(schema::Stop::Kind kind);
[[nodiscard]] std::string_view NameOf(schema::Buffer::Kind kind);
[[nodiscard]] std::string_view NameOf(schema::Gap::Subject subject);
[[nodiscard]] std::string_view NameOf(schema::Halt::Origin origin);
[[nodiscard]] std::string_view NameOf(schema::Variable::Trust trust);

[[nodiscard]] std::string Hex(std::uint64_t address);
// "(4,1,1)"
[[nodiscard]] std::string FormatDim(schema::Dim3::Reader dim);
[[nodiscard]] Json ToJson(schema::Dim3::Reader dim);
// A number, or for a struct an object of them. A pointer is a hex string.
[[nodiscard]] Json ToJson(const ElementType& type, ByteView element);
// The kernel's name, or null for an operation that is no launch.
[[nodiscard]] Json KernelJson(const Tape& tape, schema::Operation::Reader operation);

// Its stop's number, or null.
[[nodiscard]] Json StopJson(const std::optional<StepName>& step);

[[nodiscard]] Json ToJson(const std::vector<HostFrame>& stack);
// As the keys "ranges" and "host_stack".
void AddCallSite(const CallSite& site, Json& object);
// Labelled lines for what is known of it.
[[nodiscard]] std::vector<std::string> CallSiteLines(const CallSite& site);

// Says so on standard error where a tape is not whole.
void NoteIfIncomplete(const Tape& tape);

}  // namespace warptape::cli

// A stop's variables, registers and memory.
#include <algorithm>
#include <iterator>

#include "cli/base64.h"
#include "cli/dap_stop.h"
#include "cli/wording.h"
#include "inspect/abridged.h"
#include "inspect/arguments.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

// For an editor that does not ask for a large array in pages.
constexpr std::uint64_t kMostElements = 1000;
constexpr std::uint64_t kMostBuffersUnpaged = 100;
constexpr std::uint64_t kMostBytesRead = std::uint64_t{16} << 20;
constexpr std::string_view kMemoryPrefix = "memory:";

Json Leaf(std::string_view name, std::string_view value, std::string_view type = {}) {
  Json json = Json::Object({{"name", name}, {"value", value}, {"variablesReference", 0}});
  if (!type.empty()) json.Set("type", Abridged(type));
  return json;
}

Json RegistersJson(schema::Thread::Reader thread) {
  Json list = Json::Array();
  const auto add = [&](std::string_view prefix, const auto& values, auto format) {
    for (unsigned i = 0; i < values.size(); ++i)
      list.Push(Leaf(fmt::format("{}{}", prefix, i), format(values[i])));
  };
  const auto word = [](std::uint32_t value) { return fmt::format("{:#010x}", value); };
  const auto bit = [](bool value) { return value ? "1" : "0"; };
  add("R", thread.getRegisters(), word);
  add("P", thread.getPredicates(), bit);
  add("UR", thread.getUniformRegisters(), word);
  add("UP", thread.getUniformPredicates(), bit);
  return list;
}

Json ElementsJson(const Array& array, std::uint64_t start, std::uint64_t count) {
  start = std::min(start, array.count);
  count = std::min({count == 0 ? kMostElements : count, 100 * kMostElements, array.count - start});
  Bytes bytes(count * array.type.size);
  array.contents.MustRead(array.start + (start * array.type.size), bytes);
  Json list = Json::Array();
  for (std::uint64_t i = 0; i < count; ++i) {
    list.Push(Leaf(FormatIndex(start + i, array.shape),
                   array.type.Format(ByteView(bytes).subspan(i * array.type.size)),
                   array.type.name));
  }
  return list;
}

std::uint64_t Unsigned(const Json& number) {
  return static_cast<std::uint64_t>(number.integer().value_or(0));
}

}  // namespace

std::size_t DapStop::Refer(Children children) {
  references_.push_back(std::move(children));
  return references_.size();
}

std::size_t DapStop::ReferToList(std::function<Json()> list) {
  return Refer([list = std::move(list)](std::uint64_t, std::uint64_t) { return list(); });
}

const DapStop::EditorFrame& DapStop::FrameNumbered(const Json& id) {
  if (!id.integer() && frames_.empty()) StackTrace(Json::Object({{"threadId", 1}}));
  const auto place = static_cast<std::size_t>(id.integer().value_or(1)) - 1;
  if (place >= frames_.size()) throw Error(ErrorKind::kUsage, "that frame is of an earlier stop");
  return frames_[place];
}

Array DapStop::ArrayNamed(const std::string& name) const {
  if (!moment_.stop) throw Error(ErrorKind::kUsage, "this operation has no stop");
  return session_.Select(kA, stop_, {name});
}

Contents DapStop::ContentsOf(const BufferState& buffer) const {
  return {tape_, buffer.size, [&buffer](std::uint64_t chunk) { return buffer.current[chunk]; }};
}

void DapStop::AddElements(Json& variable, const std::function<Array()>& select) {
  const std::string value = variable["value"].text().value_or("");
  const std::string lead = value.empty() ? "" : value + " → ";
  try {
    Array array = select();
    const BufferState* buffer = array.buffer ? stop_->state.Find(*array.buffer) : nullptr;
    if (buffer != nullptr) array.contents = ContentsOf(*buffer);
    variable.Set("value", fmt::format("{}{}[{}]{}", lead, array.type.name, array.count,
                                      array.inferred ? " (type inferred)" : ""));
    variable.Set("indexedVariables", std::min<std::uint64_t>(array.count, INT32_MAX));
    variable.Set("variablesReference", Refer([array](std::uint64_t start, std::uint64_t count) {
                   return ElementsJson(array, start, count);
                 }));
    const std::uint64_t address = buffer != nullptr ? Number(buffer->address) : 0;
    if (address == 0) memories_.push_back(array.contents);
    variable.Set("memoryReference", address != 0
                                        ? Hex(address + array.start)
                                        : fmt::format("{}{}", kMemoryPrefix, memories_.size() - 1));
  } catch (const Error& error) {
    variable.Set("value", fmt::format("{}<{}>", lead, error.what()));
  }
}

Json DapStop::VariableJson(schema::Variable::Reader variable) {
  std::string value = ValueText(variable);
  if (variable.getTrust() != schema::Variable::Trust::EXACT && variable.getValue().size() != 0) {
    value += fmt::format(" ({})", NameOf(variable.getTrust()));
  }
  Json json = Leaf(AsText(variable.getName()), value, AsText(variable.getType()));
  if (const std::optional<std::uint64_t> address = viewer::AddressIn(*stop_, variable)) {
    AddElements(json, [&] {
      ArrayRequest request{Hex(*address)};
      if (const auto type = viewer::PointeeOf(variable)) request.type = type->name;
      return session_.Select(kA, stop_, request);
    });
  } else if (variable.getMembers().size() != 0) {
    json.Set("variablesReference", ReferToList([this, variable] {
               return Json::ArrayOf(variable.getMembers(),
                                    [&](auto member) { return VariableJson(member); });
             }));
  }
  return json;
}

Json DapStop::ArgumentsJson() {
  const auto argument_json = [&](const viewer::ShownArgument& each) {
    Json json =
        Leaf(each.source_name.empty() ? each.name : each.source_name, each.value, each.type);
    json.Set("evaluateName", each.name);
    if (each.buffer != nullptr) AddElements(json, [&] { return ArrayNamed(each.name); });
    return json;
  };
  return Json::ArrayOf(viewer::ShownArguments(session_.Arguments(kA, *stop_), *stop_),
                       argument_json);
}

Json DapStop::BuffersJson(std::uint64_t start, std::uint64_t count) {
  const auto& live = stop_->state.buffers();
  start = std::min<std::uint64_t>(start, live.size());
  const std::uint64_t wanted = std::min(count == 0 ? UINT64_MAX : count, live.size() - start);
  Json list = Json::Array();
  auto entry = std::next(live.begin(), static_cast<std::ptrdiff_t>(start));
  for (std::uint64_t i = 0; i < std::min(wanted, kMostElements); ++i, ++entry) {
    Json json = Leaf(Abridged(FormatPlace(*entry->second.allocation, 0)), "");
    AddElements(json, [&] { return ArrayNamed(std::to_string(Number(entry->first))); });
    list.Push(json);
  }
  if (wanted > kMostElements)
    list.Push(Leaf("more", "evaluate a buffer's number or name to see it"));
  return list;
}

Json DapStop::MemoryJson(const viewer::Focus& focus) {
  return Json::ArrayOf(focus.memories, [&](const std::string& name) {
    Json json = Leaf(name, "");
    AddElements(
        json, [&] { return session_.Select(kA, stop_, {.buffer = name, .thread = focus.owner}); });
    return json;
  });
}

Json DapStop::Scopes(const Json& arguments) {
  const EditorFrame frame = FrameNumbered(arguments["frameId"]);
  Json scopes = Json::Array();
  const auto add = [&](const char* name, const char* hint, std::function<Json()> list) {
    Json scope = Json::Object({{"name", name},
                               {"variablesReference", ReferToList(std::move(list))},
                               {"expensive", hint == nullptr}});
    if (hint != nullptr) scope.Set("presentationHint", hint);
    scopes.Push(scope);
  };
  const auto variables = [this](auto list) {
    return
        [this, list] { return Json::ArrayOf(list, [&](auto each) { return VariableJson(each); }); };
  };
  const viewer::Focus& focus = frame.focus;
  if (frame.frame) add("Locals", "locals", variables(frame.frame->getVariables()));
  if (const auto outputs = stop_->stop->getHalt().getOutputs(); outputs.size() != 0) {
    add("Recorded expressions", "locals", variables(outputs));
  }
  if (stop_->operation->isLaunch())
    add("Launch arguments", "arguments", [this] { return ArgumentsJson(); });
  if (focus.thread)
    add("Registers", "registers", [focus] { return RegistersJson(**focus.thread); });
  if (!focus.memories.empty()) {
    add("Shared and local memory", nullptr, [this, focus] { return MemoryJson(focus); });
  }
  const auto page = [this](std::uint64_t start, std::uint64_t count) {
    return BuffersJson(start, count);
  };
  Json buffers =
      Json::Object({{"name", "Buffers"}, {"variablesReference", Refer(page)}, {"expensive", true}});
  if (const std::size_t count = stop_->state.buffers().size(); count > kMostBuffersUnpaged) {
    buffers.Set("indexedVariables", count);
  }
  scopes.Push(buffers);
  return Json::Object({{"scopes", scopes}});
}

Json DapStop::Variables(const Json& arguments) {
  const std::uint64_t place = Unsigned(arguments["variablesReference"]) - 1;
  if (place >= references_.size())
    throw Error(ErrorKind::kUsage, "that variable is of an earlier stop");
  // A copy, since listing them adds more.
  const Children children = references_[place];
  // Only what comes in pages is asked for by kind, and all of that is indexed.
  if (arguments["filter"].text() == "named") return Json::Object({{"variables", Json::Array()}});
  return Json::Object(
      {{"variables", children(Unsigned(arguments["start"]), Unsigned(arguments["count"]))}});
}

// A tape cannot compute, so this takes only a name, members, and one index: `plate[cell]`, `p.x`.
Json DapStop::Evaluate(const Json& arguments) {
  const EditorFrame frame = FrameNumbered(arguments["frameId"]);
  const auto named = [](const Json& list, std::string_view name) -> std::optional<Json> {
    for (const Json& each : list.items()) {
      if (each["name"].text() == name || each["evaluateName"].text() == name) return each;
    }
    return {};
  };
  const auto children = [&](const Json& parent, std::uint64_t start) {
    if (parent["variablesReference"].integer() == 0) {
      throw Error(ErrorKind::kUsage, "{} is {}", *parent["name"].text(), *parent["value"].text());
    }
    return Variables(Json::Object({{"variablesReference", parent["variablesReference"]},
                                   {"start", start},
                                   {"count", 1}}))["variables"];
  };
  const auto find = [&](std::string_view name) -> Json {
    for (const auto list : {frame.frame.value_or(schema::Frame::Reader()).getVariables(),
                            stop_->stop->getHalt().getOutputs()}) {
      for (const schema::Variable::Reader each : list) {
        if (AsText(each.getName()) == name) return VariableJson(each);
      }
    }
    const Json registers = frame.focus.thread ? RegistersJson(**frame.focus.thread) : Json();
    if (auto found = named(registers, name.substr(name.starts_with('$') ? 1 : 0))) return *found;
    if (auto found = named(MemoryJson(frame.focus), name)) return *found;
    if (auto found = named(ArgumentsJson(), name)) return *found;
    Json buffer = Leaf(name, "");
    AddElements(buffer, [&] { return ArrayNamed(std::string(name)); });
    if (buffer["variablesReference"].integer() != 0) return buffer;
    throw Error(ErrorKind::kUsage, "this stop holds no variable, register or buffer '{}'", name);
  };

  const std::string expression = arguments["expression"].text().value_or("");
  const std::string_view text = Trim(expression);
  const std::size_t open = text.ends_with(']') ? text.find('[') : std::string_view::npos;
  const std::vector<std::string_view> path = Split(text.substr(0, open), '.');
  Json result = find(path.empty() ? "" : path.front());
  for (std::size_t i = 1; i < path.size(); ++i) {
    const std::optional<Json> member = named(children(result, 0), path[i]);
    if (!member) throw Error(ErrorKind::kUsage, "{} has no member '{}'", path[i - 1], path[i]);
    result = *member;
  }
  if (open != std::string_view::npos) {
    const std::string_view inside = Trim(text.substr(open + 1, text.size() - open - 2));
    std::optional<std::uint64_t> index = ParseNumber(inside);
    if (!index) index = ParseNumber(*find(inside)["value"].text());
    const bool paged = result["indexedVariables"].integer().has_value();
    const std::vector<Json> items = children(result, index.value_or(0)).items();
    const std::uint64_t place = paged ? 0 : index.value_or(0);
    if (!index || place >= items.size())
      throw Error(ErrorKind::kUsage, "there is no element {}", text);
    result = items[place];
  }
  result.Set("result", result["value"]);
  return result;
}

Json DapStop::ReadMemory(const Json& arguments) const {
  const std::string reference = arguments["memoryReference"].text().value_or("");
  const bool own = reference.starts_with(kMemoryPrefix);
  const std::optional<std::uint64_t> number =
      ParseNumber(reference.substr(own ? kMemoryPrefix.size() : 0));
  if (!number || (own && *number >= memories_.size())) {
    throw Error(ErrorKind::kUsage, "'{}' names no memory of this stop", reference);
  }
  const std::uint64_t address = (own ? 0 : *number) + Unsigned(arguments["offset"]);
  const std::uint64_t count = std::min(Unsigned(arguments["count"]), kMostBytesRead);
  Contents contents = own ? memories_[*number] : Contents();
  std::uint64_t offset = address;
  const BufferState* buffer = own ? nullptr : stop_->state.Containing(DeviceAddress{address});
  if (buffer != nullptr && moment_.stop && WasRead(*stop_, *buffer)) {
    contents = ContentsOf(*buffer);
    offset -= Number(buffer->address);
  }
  // What the tape lacks is unreadable, never zeros.
  Bytes bytes(std::min(count, contents.size() - std::min(offset, contents.size())));
  if (!bytes.empty() && contents.Read(offset, bytes)) bytes.clear();
  return Json::Object({{"address", Hex(address)},
                       {"data", Base64(bytes)},
                       {"unreadableBytes", count - bytes.size()}});
}

}  // namespace warptape::cli

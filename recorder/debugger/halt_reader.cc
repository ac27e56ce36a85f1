#include "recorder/debugger/halt_reader.h"

#include <algorithm>
#include <unordered_map>

namespace warptape::debugger {
namespace {

constexpr std::size_t kMostFrames = 64;

void SetIndex(schema::Dim3::Builder out, const MiValue& index) {
  std::vector<std::uint32_t> numbers = NumbersIn(index.text);
  numbers.resize(3);
  out.setX(numbers[0]);
  out.setY(numbers[1]);
  out.setZ(numbers[2]);
}

// "const @register int" says where a value lives, which is not part of its type.
std::string WithoutStorageClass(std::string type) {
  for (std::size_t at = type.find('@'); at != std::string::npos; at = type.find('@')) {
    type.erase(at, std::min(type.find(' ', at), type.size() - 1) + 1 - at);
  }
  type.erase(type.find_last_not_of(' ') + 1);
  return type;
}

void SetValue(schema::Variable::Builder out, std::string value) {
  using Trust = schema::Variable::Trust;
  for (const auto& [mark, trust] : {std::pair<std::string_view, Trust>{"(cached) ", Trust::CACHED},
                                    {"(possibly) ", Trust::EXTRAPOLATED}}) {
    if (!value.starts_with(mark)) continue;
    value.erase(0, mark.size());
    out.setTrust(trust);
  }
  if (value == "<optimized out>") out.setTrust(Trust::OPTIMISED_OUT);
  if (value.starts_with("<error") || value == "<unavailable>") out.setTrust(Trust::UNREADABLE);
  out.setValue(value.c_str());
}

void ReadVariables(Gdb& gdb, unsigned level, schema::Frame::Builder frame) {
  // Naming the frame in each command would need a host thread, which takes the focus off the GPU.
  gdb.Try(fmt::format("-stack-select-frame {}", level));
  // One listing has the types, and the other the values of arrays and structs.
  const std::vector<MiValue> typed =
      gdb.Try("-stack-list-variables --simple-values")["variables"].parts;
  const std::vector<MiValue> valued =
      gdb.Try("-stack-list-variables --all-values")["variables"].parts;
  auto variables = frame.initVariables(static_cast<unsigned>(typed.size()));
  for (unsigned i = 0; i < variables.size(); ++i) {
    variables[i].setName(typed[i]["name"].text.c_str());
    variables[i].setType(WithoutStorageClass(typed[i]["type"].text).c_str());
    variables[i].setIsArgument(typed[i]["arg"].number() != 0);
    SetValue(variables[i],
             valued.size() == typed.size() ? valued[i]["value"].text : "<unavailable>");
  }
}

void ReadFrames(Gdb& gdb, schema::Thread::Builder thread) {
  const std::vector<MiValue> stack =
      gdb.Run(fmt::format("-stack-list-frames 0 {}", kMostFrames - 1))["stack"].parts;
  auto frames = thread.initFrames(static_cast<unsigned>(stack.size()));
  for (unsigned i = 0; i < frames.size(); ++i) {
    frames[i].setFunction(stack[i]["func"].text.c_str());
    frames[i].setFile(stack[i]["fullname"].text.c_str());
    frames[i].setLine(static_cast<std::uint32_t>(stack[i]["line"].number()));
    frames[i].setAddress(stack[i]["addr"].number());
    frames[i].setInlined(i + 1 < frames.size() &&
                         stack[i + 1]["addr"].text == stack[i]["addr"].text);
    ReadVariables(gdb, i, frames[i]);
  }
  gdb.Try("-stack-select-frame 0");
}

void ReadRegisters(Gdb& gdb, std::uint32_t used, schema::Thread::Builder thread) {
  const std::vector<MiValue> names = gdb.Try("-data-list-register-names")["register-names"].parts;
  const MiValue values = gdb.Try("-data-list-register-values --skip-unavailable x");
  std::unordered_map<std::string_view, std::uint32_t> by_name;
  for (const MiValue& value : values["register-values"].parts) {
    const std::uint64_t number = value["number"].number();
    if (number < names.size()) by_name.try_emplace(names[number].text, value["value"].number());
  }
  const auto fill = [&](std::string_view prefix, std::size_t most, auto init) {
    std::vector<std::uint32_t> bank;
    while (bank.size() < most) {
      const auto found = by_name.find(fmt::format("{}{}", prefix, bank.size()));
      if (found == by_name.end()) break;
      bank.push_back(found->second);
    }
    auto list = (thread.*init)(static_cast<unsigned>(bank.size()));
    for (unsigned i = 0; i < list.size(); ++i) list.set(i, static_cast<decltype(list[0])>(bank[i]));
  };
  using Builder = schema::Thread::Builder;
  fill("R", used, &Builder::initRegisters);
  fill("P", names.size(), &Builder::initPredicates);
  fill("UR", names.size(), &Builder::initUniformRegisters);
  fill("UP", names.size(), &Builder::initUniformPredicates);
}

}  // namespace

void ReadThread(Gdb& gdb, const MiValue& stop, std::uint32_t registers,
                schema::Thread::Builder out) {
  SetIndex(out.initBlock(), stop["CudaFocus"]["blockIdx"]);
  SetIndex(out.initThread(), stop["CudaFocus"]["threadIdx"]);
  ReadFrames(gdb, out);
  ReadRegisters(gdb, registers, out);
}

std::optional<Bytes> ReadSharedMemory(Gdb& gdb, std::uint64_t address, std::uint64_t size) {
  // The command for reading memory knows nothing of address spaces, so this takes an expression.
  const std::uint64_t count = (size + 3) / 4;
  gdb.Run("-gdb-set print elements unlimited");
  const MiValue result = gdb.Try(
      fmt::format("-data-evaluate-expression \"*(@shared unsigned int*){}@{}\"", address, count));
  gdb.Run("-gdb-set print elements 200");
  const std::vector<std::uint32_t> words = NumbersIn(result["value"].text);
  if (words.size() != count) return {};
  const ByteView bytes = std::as_bytes(std::span(words)).first(size);
  return Bytes(bytes.begin(), bytes.end());
}

}  // namespace warptape::debugger

#include "inspect/diff/halts.h"

#include <algorithm>
#include <map>

#include "inspect/text.h"

namespace warptape {
namespace {

// Two halts match if they are in paired launches, at one breakpoint, in one thread.
using HaltKey = std::tuple<StepIndex, std::string_view, std::vector<std::uint32_t>>;

HaltKey KeyOf(StepIndex step_of_a, schema::Halt::Reader halt) {
  std::vector<std::uint32_t> place;
  for (const auto dim : {halt.getThreads()[0].getBlock(), halt.getThreads()[0].getThread()}) {
    place.insert(place.end(), {dim.getX(), dim.getY(), dim.getZ()});
  }
  return {step_of_a, AsText(halt.getLocation()), place};
}

// Addresses differ between runs. Those of the device are compared as arguments and memory.
std::string WithoutAddresses(std::string_view value) {
  std::string text;
  for (std::size_t at = 0; (at = value.find("0x")) != std::string_view::npos;) {
    const std::size_t end =
        std::min(value.find_first_not_of("0123456789abcdef", at + 2), value.size());
    text += value.substr(0, end - at > 10 ? at + 2 : end);
    value.remove_prefix(end);
  }
  return text += value;
}

std::map<std::string_view, std::string_view> ExactValues(schema::Halt::Reader halt) {
  std::map<std::string_view, std::string_view> values;
  const auto add = [&](auto variables) {
    for (const schema::Variable::Reader variable : variables) {
      if (variable.getTrust() != schema::Variable::Trust::EXACT) continue;
      values.emplace(AsText(variable.getName()), AsText(variable.getValue()));
    }
  };
  const auto frames = halt.getThreads()[0].getFrames();
  if (frames.size() != 0) add(frames[0].getVariables());
  add(halt.getOutputs());
  return values;
}

void CompareHalt(const Pairing& pairing, const Both<const HaltAt*>& stops,
                 std::vector<HaltDifference>& out) {
  const Both<schema::Halt::Reader> halts{stops[kA]->stop->getHalt(), stops[kB]->stop->getHalt()};
  const auto add = [&](std::string name, std::string_view a, std::string_view b) {
    out.push_back({.stops = {stops[kA]->id, stops[kB]->id},
                   .location = std::string(AsText(halts[kA].getLocation())),
                   .name = std::move(name),
                   .values = {std::string(a), std::string(b)}});
  };
  const auto in_b = ExactValues(halts[kB]);
  for (const auto& [name, value] : ExactValues(halts[kA])) {
    const auto other = in_b.find(name);
    if (other != in_b.end() && WithoutAddresses(value) != WithoutAddresses(other->second)) {
      add(std::string(name), value, other->second);
    }
  }
  Both<Contents> shared;
  for (const std::size_t side : kSides) {
    if (halts[side].getSharedMemory().size() == 0) return;
    const schema::Blob::Reader blob = halts[side].getSharedMemory()[0].getContents();
    shared[side] = {pairing.run(side).tape(), blob.getSize(), AsFingerprints(blob.getChunks())};
  }
  const Difference found = Compare({.a = {shared[kA]},
                                    .b = {shared[kB]},
                                    .size = std::min(shared[kA].size(), shared[kB].size())});
  if (found.count == 0) return;
  add(fmt::format("shared[{}], first of {} of {}", found.first.index,
                  Counted(found.count, "element"), found.type.name),
      found.type.Format(found.first.a), found.type.Format(found.first.b));
}

}  // namespace

std::vector<HaltDifference> CompareHalts(const Pairing& pairing) {
  std::map<HaltKey, Both<std::vector<const HaltAt*>>> matches;
  for (const std::size_t side : kSides) {
    for (const HaltAt& halt : pairing.run(side).halts) {
      const StepIndex step = side == kA ? halt.step : pairing.StepPartner(kB, halt.step);
      if (halt.stop->getHalt().getThreads().size() == 0) continue;
      matches[KeyOf(step, halt.stop->getHalt())][side].push_back(&halt);
    }
  }
  std::vector<HaltDifference> differences;
  for (const auto& [key, halts] : matches) {
    for (std::size_t i = 0; i < std::min(halts[kA].size(), halts[kB].size()); ++i) {
      CompareHalt(pairing, {halts[kA][i], halts[kB][i]}, differences);
    }
  }
  return differences;
}

}  // namespace warptape

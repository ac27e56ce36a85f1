#include "inspect/diff/halts.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "formats/dim3.h"
#include "inspect/halt.h"
#include "inspect/text.h"

namespace warptape {
namespace {

using Variables = capnp::List<schema::Variable>::Reader;
// Two halts match if they are in paired launches, at one breakpoint, hit and step.
using HaltKey = std::tuple<StepIndex, std::string_view, std::uint32_t, std::uint32_t>;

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

std::map<std::string_view, schema::Variable::Reader> ByName(Variables variables) {
  std::map<std::string_view, schema::Variable::Reader> named;
  for (const auto variable : variables) named.emplace(AsText(variable.getName()), variable);
  return named;
}

bool Differ(schema::Variable::Reader a, schema::Variable::Reader b) {
  return a.getTrust() == schema::Variable::Trust::EXACT && a.getTrust() == b.getTrust() &&
         WithoutAddresses(AsText(a.getValue())) != WithoutAddresses(AsText(b.getValue()));
}

std::string Name(const std::array<std::uint32_t, 3>& index) {
  return fmt::format("({})", fmt::join(index, ","));
}

std::string Name(const ThreadPlace& place) { return Name(place.block) + ':' + Name(place.thread); }

class HaltComparison {
 public:
  HaltComparison(const Pairing& pairing, const Both<const HaltAt*>& stops,
                 std::vector<HaltDifference>& out)
      : pairing_(pairing),
        stops_(stops),
        halts_{stops[kA]->stop->getHalt(), stops[kB]->stop->getHalt()},
        out_(out) {}

  void Run() {
    const Both<bool> on_gpu{halts_[kA].hasThreads(), halts_[kB].hasThreads()};
    if (on_gpu[kA] && on_gpu[kB]) {
      CompareThreads();
    } else if (on_gpu[kA] == on_gpu[kB]) {
      CompareFrames({StoppedFrames(pairing_.run(kA).tape().definitions(), halts_[kA]),
                     StoppedFrames(pairing_.run(kB).tape().definitions(), halts_[kB])});
      CompareVariables({halts_[kA].getOutputs(), halts_[kB].getOutputs()}, "");
    }
    for (const auto& [place, threads] : thread_counts_) {
      if (threads.second == 1) continue;
      out_[threads.first].name += fmt::format(", and in {} more", threads.second - 1);
    }
    CompareSharedMemory();
  }

 private:
  void Add(std::string name, std::string a, std::string b) {
    out_.push_back({.stops = {stops_[kA]->id, stops_[kB]->id},
                    .location = std::string(AsText(halts_[kA].getLocation())),
                    .name = std::move(name),
                    .values = {std::move(a), std::move(b)}});
  }

  void CompareThreads() {
    std::map<ThreadPlace, schema::Thread::Reader> in_b;
    for (const auto thread : halts_[kB].getThreads()) in_b.emplace(PlaceOf(thread), thread);
    const Both<ThreadPlace> first{PlaceOf(halts_[kA].getThreads()[0]),
                                  PlaceOf(halts_[kB].getThreads()[0])};
    // Expressions are evaluated in the thread that stopped.
    if (first[kA] == first[kB]) {
      CompareVariables({halts_[kA].getOutputs(), halts_[kB].getOutputs()}, "");
    }
    bool any = false;
    for (const schema::Thread::Reader thread : halts_[kA].getThreads()) {
      const auto other = in_b.find(PlaceOf(thread));
      if (other == in_b.end()) continue;
      any = true;
      if (halts_[kA].getThreads().size() > 1) suffix_ = " in thread " + Name(other->first);
      CompareFrames({thread.getFrames(), other->second.getFrames()});
    }
    if (!any) Add("not compared, as other threads stopped", Name(first[kA]), Name(first[kB]));
  }

  void CompareFrames(const Both<Frames>& frames) {
    for (unsigned i = 0; i < std::min(frames[kA].size(), frames[kB].size()); ++i) {
      const schema::Frame::Reader a = frames[kA][i];
      if (a.getFunction() != frames[kB][i].getFunction()) return;
      CompareVariables({a.getVariables(), frames[kB][i].getVariables()},
                       i == 0 ? "" : fmt::format("{}::", AsText(a.getFunction())));
    }
  }

  void CompareVariables(const Both<Variables>& variables, const std::string& scope) {
    const auto in_b = ByName(variables[kB]);
    for (const auto& [name, a] : ByName(variables[kA])) {
      const auto b = in_b.find(name);
      if (b == in_b.end() || !Differ(a, b->second)) continue;
      const std::string path = scope + std::string(name);
      if (thread_counts_.try_emplace(path, out_.size(), 0).first->second.second++ == 0) {
        AddFirstMember(path, a, b->second);
      }
    }
  }

  void AddFirstMember(const std::string& path, schema::Variable::Reader a,
                      schema::Variable::Reader b) {
    for (unsigned i = 0; i < std::min(a.getMembers().size(), b.getMembers().size()); ++i) {
      if (!Differ(a.getMembers()[i], b.getMembers()[i])) continue;
      const std::string_view name = AsText(a.getMembers()[i].getName());
      return AddFirstMember(fmt::format("{}{}{}", path, name.starts_with('[') ? "" : ".", name),
                            a.getMembers()[i], b.getMembers()[i]);
    }
    Add(path + suffix_, ValueText(a), ValueText(b));
  }

  void CompareSharedMemory() {
    std::map<std::array<std::uint32_t, 3>, Both<Contents>> blocks;
    for (const std::size_t side : kSides) {
      for (const schema::SharedMemory::Reader shared : halts_[side].getSharedMemory()) {
        const schema::Blob::Reader blob = shared.getContents();
        blocks[ToArray(shared.getBlock())][side] = {pairing_.run(side).tape(), blob.getSize(),
                                                    AsFingerprints(blob.getChunks())};
      }
    }
    const std::size_t first = out_.size();
    std::uint64_t differing = 0;
    for (const auto& [block, shared] : blocks) {
      const std::uint64_t size = std::min(shared[kA].size(), shared[kB].size());
      if (size == 0) continue;
      const Difference found = Compare({.a = {shared[kA]}, .b = {shared[kB]}, .size = size});
      if (found.count == 0 || differing++ != 0) continue;
      Add(fmt::format("shared[{}] of block {}, first of {} of {}", found.first.index, Name(block),
                      Counted(found.count, "element"), found.type.name),
          found.type.Format(found.first.a), found.type.Format(found.first.b));
    }
    if (differing > 1) out_[first].name += ", and in " + Counted(differing - 1, "more block");
  }

  const Pairing& pairing_;
  const Both<const HaltAt*> stops_;
  const Both<schema::Halt::Reader> halts_;
  std::vector<HaltDifference>& out_;
  std::string suffix_;
  // For each variable that differs: its place in `out_`, and in how many threads it does.
  std::map<std::string, std::pair<std::size_t, std::uint64_t>> thread_counts_;
};

}  // namespace

std::vector<HaltDifference> CompareHalts(const Pairing& pairing) {
  std::map<HaltKey, Both<std::vector<const HaltAt*>>> matches;
  for (const std::size_t side : kSides) {
    for (const HaltAt& at : pairing.run(side).halts) {
      const StepIndex step = side == kA ? at.step : pairing.StepPartner(kB, at.step);
      const schema::Halt::Reader halt = at.stop->getHalt();
      matches[{step, AsText(halt.getLocation()), halt.getHit(), halt.getStep()}][side].push_back(
          &at);
    }
  }
  std::vector<HaltDifference> differences;
  for (const auto& [key, halts] : matches) {
    for (std::size_t i = 0; i < std::min(halts[kA].size(), halts[kB].size()); ++i) {
      HaltComparison(pairing, {halts[kA][i], halts[kB][i]}, differences).Run();
    }
  }
  return differences;
}

}  // namespace warptape

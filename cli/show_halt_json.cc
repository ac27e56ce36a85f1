#include "cli/show_halt.h"
#include "cli/wording.h"
#include "inspect/halt.h"

namespace warptape::cli {
namespace {

using Variables = capnp::List<schema::Variable>::Reader;

Json ValuesJson(Variables variables) {
  Json json = Json::Object();
  // An inner scope's variable comes first, and hides an outer one of the same name.
  for (unsigned i = variables.size(); i-- > 0;) {
    json.Set(AsText(variables[i].getName()), ValueText(variables[i]));
  }
  return json;
}

Json VariableJson(schema::Variable::Reader variable) {
  Json json = Json::Object({{"name", AsText(variable.getName())},
                            {"type", AsText(variable.getType())},
                            {"value", ValueText(variable)}});
  if (variable.hasMembers())
    json.Set("members", Json::ArrayOf(variable.getMembers(), VariableJson));
  return json;
}

Json HaltPlaceJson(schema::Frame::Reader frame) {
  Json json = Json::Object({{"function", AsText(frame.getFunction())},
                            {"file", AsText(frame.getFile())},
                            {"line", frame.getLine()},
                            {"address", Hex(frame.getAddress())},
                            {"inlined", frame.getInlined()}});
  if (frame.getCodeFunction().size() != 0) {
    json.Set("code_function", AsText(frame.getCodeFunction()));
    json.Set("code_offset", Hex(frame.getCodeOffset()));
  }
  return json;
}

Json FrameJson(schema::Frame::Reader frame) {
  Json doubts = Json::Object();
  for (const schema::Variable::Reader variable : frame.getVariables()) {
    if (variable.getTrust() == schema::Variable::Trust::EXACT) continue;
    doubts.Set(AsText(variable.getName()), NameOf(variable.getTrust()));
  }
  Json json = HaltPlaceJson(frame);
  json.Set("variables", ValuesJson(frame.getVariables()));
  json.Set("typed_variables", Json::ArrayOf(frame.getVariables(), VariableJson));
  json.Set("inexact", doubts);
  return json;
}

Json GroupJson(schema::Halt::Reader halt, const WarpGroup& group) {
  const schema::Warp::Reader first = halt.getWarps()[group.warps.front()];
  return Json::Object({{"warps", group.warps.size()},
                       {"blocks", group.blocks},
                       {"diverged", group.diverged},
                       {"at_barrier", group.waits_at_barrier},
                       {"block", ToJson(first.getBlock())},
                       {"thread", ToJson(first.getFirstThread())},
                       {"frames", Json::ArrayOf(group.frames, HaltPlaceJson)}});
}

Json WarpJson(schema::Warp::Reader warp) {
  const schema::Frame::Reader frame =
      warp.getFrames().size() != 0 ? warp.getFrames()[0] : schema::Frame::Reader();
  return Json::Object({{"block", ToJson(warp.getBlock())},
                       {"thread", ToJson(warp.getFirstThread())},
                       {"valid_lanes", Hex(warp.getValidLanes())},
                       {"active_lanes", Hex(warp.getActiveLanes())},
                       {"address", Hex(frame.getAddress())},
                       {"line", frame.getLine()}});
}

Json RelationJson(const Tape& tape, const AddressRelation& relation) {
  constexpr std::array kKinds{"inside", "freed", "after", "before"};
  Json json = Json::Object(
      {{"buffer", relation.buffer->getId()},
       {"relation", kKinds.at(Number(relation.kind))},
       {"distance", relation.distance},
       {"argument", relation.argument ? Json(fmt::format("arg{}", *relation.argument)) : Json()},
       {"allocated_at", ToJson(HostStackOf(tape, relation.buffer->getHostStack()))}});
  if (relation.kind == AddressRelation::Kind::kFreed) {
    json.Set("freed_before_operation", Number(relation.freed_before));
    json.Set("freed_at", ToJson(HostStackOf(tape, relation.freed_at)));
  }
  return json;
}

// What `info` and `show` both give.
void AddCause(const Tape& tape, const StopView& stop, Json& json) {
  const schema::Halt::Reader halt = stop.stop->getHalt();
  json.Set("location", AsText(halt.getLocation()));
  json.Set("origin", NameOf(halt.getOrigin()));
  if (halt.hasMessage()) json.Set("message", AsText(halt.getMessage()));
  if (halt.getAccess() != schema::Halt::Access::UNKNOWN) {
    json.Set("access", halt.getAccess() == schema::Halt::Access::READ ? "read" : "write");
    json.Set("access_size", halt.getAccessSize());
  }
  if (halt.getFaultAddress() != 0) json.Set("fault_address", Hex(halt.getFaultAddress()));
  if (const auto relation = RelateFault(tape, stop)) {
    json.Set("fault_buffer", RelationJson(tape, *relation));
  }
  if (stop.operation->hasGraphNode())
    json.Set("graph_node", stop.operation->getGraphNode().getNode());
  json.Set("warp_groups", Json::ArrayOf(GroupWarps(halt), [&](const WarpGroup& group) {
             return GroupJson(halt, group);
           }));
}

void AddPlace(schema::Frame::Reader frame, Json& json) {
  json.Set("function", AsText(frame.getFunction()));
  json.Set("file", AsText(frame.getFile()));
  json.Set("line", frame.getLine());
}

void AddIndices(schema::Thread::Reader thread, Json& json) {
  json.Set("block", ToJson(thread.getBlock()));
  json.Set("thread", ToJson(thread.getThread()));
}

}  // namespace

void AddHalt(const Tape& tape, const StopView& stop, const ChosenThread& thread, Json& json) {
  const schema::Halt::Reader halt = stop.stop->getHalt();
  AddCause(tape, stop, json);
  json.Set("hit", halt.getHit());
  json.Set("step", halt.getStep());
  json.Set("outputs", ValuesJson(halt.getOutputs()));
  json.Set("threads_held", CountThreads(halt));
  json.Set("warps", Json::ArrayOf(halt.getWarps(), WarpJson));
  json.Set("shared_memory", Json::ArrayOf(halt.getSharedMemory(), [](auto shared) {
             return Json::Object({{"block", ToJson(shared.getBlock())},
                                  {"address", Hex(shared.getAddress())},
                                  {"size", shared.getContents().getSize()}});
           }));
  json.Set("host_stacks", Json::ArrayOf(halt.getHostStacks(), [&](std::uint32_t id) {
             const auto& stacks = tape.definitions().host_stacks;
             return Json::ArrayOf(stacks.contains(id) ? stacks.at(id).getFrames() : Frames(),
                                  HaltPlaceJson);
           }));
  const Frames frames = thread ? (*thread)->getFrames() : StoppedFrames(tape.definitions(), halt);
  if (const std::optional<schema::Frame::Reader> own = OwnFrame(frames)) {
    AddPlace(*own, json);
    json.Set("variables", ValuesJson(own->getVariables()));
  }
  json.Set("frames", Json::ArrayOf(frames, FrameJson));
  if (!thread) return;
  const schema::Thread::Reader state = **thread;
  AddIndices(state, json);
  json.Set("registers", Json::ArrayOf(state.getRegisters()));
  json.Set("predicates", Json::ArrayOf(state.getPredicates()));
  json.Set("uniform_registers", Json::ArrayOf(state.getUniformRegisters()));
  json.Set("uniform_predicates", Json::ArrayOf(state.getUniformPredicates()));
  if (!state.hasLocalMemory()) return;
  json.Set("local_memory", Json::Object({{"address", Hex(state.getLocalAddress())},
                                         {"size", state.getLocalMemory().getSize()}}));
}

Json FatalJson(const Tape& tape, const StopView& stop) {
  const schema::Halt::Reader halt = stop.stop->getHalt();
  Json json = Json::Object({{"stop", Number(stop.id)},
                            {"kind", IsHostCrash(stop) ? "crash" : NameOf(stop.stop->getKind())},
                            {"operation", Number(stop.operation_id)},
                            {"kernel", KernelJson(tape, *stop.operation)}});
  AddCause(tape, stop, json);
  const Frames frames = StoppedFrames(tape.definitions(), halt);
  if (const auto own = OwnFrame(frames)) AddPlace(*own, json);
  json.Set("frames", Json::ArrayOf(frames, HaltPlaceJson));
  if (halt.getThreads().size() != 0) AddIndices(halt.getThreads()[0], json);
  return json;
}

}  // namespace warptape::cli

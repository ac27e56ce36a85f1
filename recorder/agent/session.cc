#include "recorder/agent/session.h"

#include "recorder/agent/activity.h"
#include "recorder/agent/agent.h"
#include "recorder/agent/turn.h"

namespace warptape::agent {
namespace {

schema::Stream::Kind KindOf(CUstream handle) {
  if (handle == CU_STREAM_LEGACY) return schema::Stream::Kind::LEGACY;
  unsigned flags = 0;
  CU(cuStreamGetFlags)(handle, &flags);
  return (flags & CU_STREAM_NON_BLOCKING) != 0 ? schema::Stream::Kind::NON_BLOCKING
                                               : schema::Stream::Kind::BLOCKING;
}

}  // namespace

Session::Session() {
  // CUPTI and cuda-gdb cannot share a process.
  if (!live) StartCupti(link);
}

Context* Session::CurrentContext() {
  CUcontext handle = nullptr;
  CU(cuCtxGetCurrent)(&handle);
  return handle == nullptr ? nullptr : &FindContext(handle);
}

Stream* Session::FindStream(CUstream handle) {
  if (IsCapturing(handle)) return nullptr;
  const StreamKey key = KeyOf(handle);
  if (const auto known = streams_.find(key); known != streams_.end()) return &known->second;

  CUcontext owner = nullptr;
  if (CU(cuStreamGetCtx)(handle, &owner) != CUDA_SUCCESS) return nullptr;
  Stream& stream =
      streams_[key] = {.id = ++stream_count_, .handle = handle, .context = &FindContext(owner)};
  Report report;
  report->initStream().setCuptiId(CuptiStreamId(owner, handle));
  schema::Stream::Builder definition = report->getStream().initDefinition();
  definition.setId(stream.id);
  definition.setContext(stream.context->id());
  definition.setKind(KindOf(handle));
  link.Send(report);
  return &stream;
}

void Session::ForgetStream(CUstream handle) {
  const auto known = streams_.find(KeyOf(handle));
  if (known == streams_.end()) return;
  // The next sweep has to wait for this stream, which it cannot do once the stream is gone.
  if (known->second.context->unswept_streams.erase(known->second.id) != 0 && !IsCapturing(handle)) {
    Turn turn(known->second);
    turn.Launch(known->second.context->sweeper().Plan(SweepMode::kChanges));
  }
  streams_.erase(KeyOf(handle));
}

void Session::EndContext(Context& context) {
  context.End();
  buffers.ForgetContext(context);
  kernels.ForgetContext(context);
  std::erase_if(graphs, [&](const auto& graph) { return graph.second.context == &context; });
  std::erase_if(streams_, [&](const auto& stream) { return stream.second.context == &context; });
  contexts.erase(context.handle());
  context.DropRing();
}

void Session::AddOrder(schema::Order::Kind kind, const Stream* stream, CUevent event,
                       const Context* context) {
  AddEvent([&](schema::Event::Builder out) {
    schema::Order::Builder order = out.initOrder();
    order.setKind(kind);
    order.setThread(ThreadNumber());
    if (stream != nullptr) order.setStream(stream->id);
    if (context != nullptr) order.setContext(context->id());
    if (event == nullptr) return;
    std::uint32_t& id = events[event];
    if (id == 0) id = ++event_count;
    order.setEvent(id);
  });
}

void Session::Drain() {
  for (Context& context : all_contexts_) context.Drain();
  FlushCupti();
}

void Session::Abandon(const char* reason) {
  watchdog.ReleaseAll();
  Report report;
  report->setFailure(reason);
  link.Send(report);
}

Session::StreamKey Session::KeyOf(CUstream handle) {
  const bool per_thread = handle == CU_STREAM_PER_THREAD;
  CUcontext context = nullptr;
  if (per_thread || handle == CU_STREAM_LEGACY) CU(cuCtxGetCurrent)(&context);
  return {handle, context, per_thread ? ThreadNumber() : 0};
}

Context& Session::FindContext(CUcontext handle) {
  if (const auto known = contexts.find(handle); known != contexts.end()) return *known->second;
  const auto id = static_cast<std::uint32_t>(all_contexts_.size() + 1);
  return *(contexts[handle] = &all_contexts_.emplace_back(*this, id, handle));
}

}  // namespace warptape::agent

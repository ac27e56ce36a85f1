#include "recorder/agent/operation.h"
#include "recorder/agent/reach.h"
#include "recorder/agent/transfers.h"

namespace warptape::agent {
namespace {

using Builder = schema::Operation::Builder;

CopyEnd End(CUdeviceptr address) { return {.address = address}; }
CopyEnd End(const void* host) {
  return {.type = CU_MEMORYTYPE_HOST, .address = reinterpret_cast<std::uint64_t>(host)};
}
CopyEnd End(CUarray array, std::size_t offset) {
  return {.type = CU_MEMORYTYPE_ARRAY, .array = array, .x = offset};
}

void Copy(Call& call, const CopyRequest& request, CUstream stream) {
  // A copy with no width means something else on a tape, and does nothing here.
  if (request.width == 0) return;
  bool with_host = false;
  RecordOperation(call, stream, [&](Builder out) {
    Session& session = Agent::Get().Start();
    DescribeCopy(session, request, out);
    const schema::Place::Reader from = out.getCopy().getFrom();
    const bool from_host = from.getKind() == schema::Place::Kind::HOST;
    with_host = from_host || out.getCopy().getTo().getKind() == schema::Place::Kind::HOST;
    if (from_host && request.from.address != 0 && request.height == 1 && request.depth == 1) {
      NoteStoredPointers(session,
                         {reinterpret_cast<const std::byte*>(from.getAddress()), request.width});
    }
  });
  // Between two places on the device, even the blocking calls return at once.
  const std::string_view name = call.name();
  if (with_host && name.starts_with("cuMemcpy") && name.find("Async") == std::string_view::npos &&
      call.Succeeds()) {
    Session& session = Agent::Get().Start();
    session.AddOrder(schema::Order::Kind::HOST_WAITS_FOR_STREAM,
                     session.FindStream(call.Resolve(stream)), nullptr);
  }
}

// A blocking call is the asynchronous one on the null stream.
constexpr auto kLinear = [](Call& call, auto to, auto from, std::size_t size,
                            CUstream stream = nullptr) {
  Copy(call, {.to = End(to), .from = End(from), .width = size}, stream);
};
constexpr auto kPeer = [](Call& call, CUdeviceptr to, CUcontext /*to_context*/, CUdeviceptr from,
                          CUcontext /*from_context*/, std::size_t size,
                          CUstream stream = nullptr) { kLinear(call, to, from, size, stream); };
constexpr auto kToArray = [](Call& call, CUarray to, std::size_t offset, auto from,
                             std::size_t size, CUstream stream = nullptr) {
  Copy(call, {.to = End(to, offset), .from = End(from), .width = size}, stream);
};
constexpr auto kFromArray = [](Call& call, auto to, CUarray from, std::size_t offset,
                               std::size_t size, CUstream stream = nullptr) {
  Copy(call, {.to = End(to), .from = End(from, offset), .width = size}, stream);
};
void BetweenArrays(Call& call, CUarray to, std::size_t to_offset, CUarray from,
                   std::size_t from_offset, std::size_t size) {
  Copy(call, {.to = End(to, to_offset), .from = End(from, from_offset), .width = size}, nullptr);
}
constexpr auto kShaped = [](Call& call, const auto* copy, CUstream stream = nullptr) {
  if (copy != nullptr) Copy(call, RequestOf(*copy), stream);
};

constexpr auto kMemset2D = [](Call& call, CUdeviceptr to, std::size_t pitch, auto value,
                              std::size_t width, std::size_t height, CUstream stream = nullptr) {
  const CUDA_MEMSET_NODE_PARAMS request{.dst = to,
                                        .pitch = pitch,
                                        .value = static_cast<unsigned>(value),
                                        .elementSize = sizeof value,
                                        .width = width,
                                        .height = height};
  RecordOperation(call, stream,
                  [&](Builder out) { DescribeMemset(Agent::Get().Start(), request, out); });
};
constexpr auto kMemset = [](Call& call, CUdeviceptr to, auto value, std::size_t count,
                            CUstream stream = nullptr) {
  kMemset2D(call, to, 0, value, count, 1, stream);
};

// Like a copy from the host, whose stop holds the value.
constexpr auto kWriteValue = [](Call& call, CUstream stream, CUdeviceptr to, auto value,
                                unsigned /*flags*/) {
  Copy(call, {.to = End(to), .from = End(&value), .width = sizeof value}, stream);
};

constexpr auto kBatch = [](Call& call, auto... arguments) {
  RecordOpaque(call, std::get<CUstream>(std::tuple(arguments...)));
};

}  // namespace

WARPTAPE_TWIN_HOOKS(cuMemcpy, _ptds, 3, kLinear)
WARPTAPE_TWIN_HOOKS(cuMemcpyAsync, _ptsz, 4, kLinear)
WARPTAPE_TWIN_HOOKS(cuMemcpyHtoD_v2, _ptds, 3, kLinear)
WARPTAPE_TWIN_HOOKS(cuMemcpyHtoDAsync_v2, _ptsz, 4, kLinear)
WARPTAPE_TWIN_HOOKS(cuMemcpyDtoH_v2, _ptds, 3, kLinear)
WARPTAPE_TWIN_HOOKS(cuMemcpyDtoHAsync_v2, _ptsz, 4, kLinear)
WARPTAPE_TWIN_HOOKS(cuMemcpyDtoD_v2, _ptds, 3, kLinear)
WARPTAPE_TWIN_HOOKS(cuMemcpyDtoDAsync_v2, _ptsz, 4, kLinear)
WARPTAPE_TWIN_HOOKS(cuMemcpyPeer, _ptds, 5, kPeer)
WARPTAPE_TWIN_HOOKS(cuMemcpyPeerAsync, _ptsz, 6, kPeer)
WARPTAPE_TWIN_HOOKS(cuMemcpyDtoA_v2, _ptds, 4, kToArray)
WARPTAPE_TWIN_HOOKS(cuMemcpyHtoA_v2, _ptds, 4, kToArray)
WARPTAPE_TWIN_HOOKS(cuMemcpyHtoAAsync_v2, _ptsz, 5, kToArray)
WARPTAPE_TWIN_HOOKS(cuMemcpyAtoD_v2, _ptds, 4, kFromArray)
WARPTAPE_TWIN_HOOKS(cuMemcpyAtoH_v2, _ptds, 4, kFromArray)
WARPTAPE_TWIN_HOOKS(cuMemcpyAtoHAsync_v2, _ptsz, 5, kFromArray)
WARPTAPE_TWIN_HOOKS(cuMemcpyAtoA_v2, _ptds, 5, BetweenArrays)
WARPTAPE_TWIN_HOOKS(cuMemcpy2D_v2, _ptds, 1, kShaped)
WARPTAPE_TWIN_HOOKS(cuMemcpy2DUnaligned_v2, _ptds, 1, kShaped)
WARPTAPE_TWIN_HOOKS(cuMemcpy2DAsync_v2, _ptsz, 2, kShaped)
WARPTAPE_TWIN_HOOKS(cuMemcpy3D_v2, _ptds, 1, kShaped)
WARPTAPE_TWIN_HOOKS(cuMemcpy3DAsync_v2, _ptsz, 2, kShaped)
WARPTAPE_TWIN_HOOKS(cuMemcpy3DPeer, _ptds, 1, kShaped)
WARPTAPE_TWIN_HOOKS(cuMemcpy3DPeerAsync, _ptsz, 2, kShaped)

WARPTAPE_TWIN_HOOKS(cuMemsetD8_v2, _ptds, 3, kMemset)
WARPTAPE_TWIN_HOOKS(cuMemsetD16_v2, _ptds, 3, kMemset)
WARPTAPE_TWIN_HOOKS(cuMemsetD32_v2, _ptds, 3, kMemset)
WARPTAPE_TWIN_HOOKS(cuMemsetD8Async, _ptsz, 4, kMemset)
WARPTAPE_TWIN_HOOKS(cuMemsetD16Async, _ptsz, 4, kMemset)
WARPTAPE_TWIN_HOOKS(cuMemsetD32Async, _ptsz, 4, kMemset)
WARPTAPE_TWIN_HOOKS(cuMemsetD2D8_v2, _ptds, 5, kMemset2D)
WARPTAPE_TWIN_HOOKS(cuMemsetD2D16_v2, _ptds, 5, kMemset2D)
WARPTAPE_TWIN_HOOKS(cuMemsetD2D32_v2, _ptds, 5, kMemset2D)
WARPTAPE_TWIN_HOOKS(cuMemsetD2D8Async, _ptsz, 6, kMemset2D)
WARPTAPE_TWIN_HOOKS(cuMemsetD2D16Async, _ptsz, 6, kMemset2D)
WARPTAPE_TWIN_HOOKS(cuMemsetD2D32Async, _ptsz, 6, kMemset2D)

WARPTAPE_TWIN_HOOKS(cuStreamWriteValue32_v2, _ptsz, 4, kWriteValue)
WARPTAPE_TWIN_HOOKS(cuStreamWriteValue64_v2, _ptsz, 4, kWriteValue)
WARPTAPE_TWIN_HOOKS(cuStreamBatchMemOp_v2, _ptsz, 4, kBatch)
WARPTAPE_TWIN_HOOKS(cuMemcpyBatchAsync_v2, _ptsz, 8, kBatch)
WARPTAPE_TWIN_HOOKS(cuMemcpy3DBatchAsync_v2, _ptsz, 4, kBatch)
WARPTAPE_OLD_TWIN_HOOKS(cuStreamWriteValue32, PFN_cuStreamWriteValue32_v8000, 4, kWriteValue)
WARPTAPE_OLD_TWIN_HOOKS(cuStreamWriteValue64, PFN_cuStreamWriteValue64_v9000, 4, kWriteValue)
WARPTAPE_OLD_TWIN_HOOKS(cuStreamBatchMemOp, PFN_cuStreamBatchMemOp_v8000, 4, kBatch)
WARPTAPE_OLD_TWIN_HOOKS(cuMemcpyBatchAsync, PFN_cuMemcpyBatchAsync_v12080, 9, kBatch)
WARPTAPE_OLD_TWIN_HOOKS(cuMemcpy3DBatchAsync, PFN_cuMemcpy3DBatchAsync_v12080, 5, kBatch)

}  // namespace warptape::agent

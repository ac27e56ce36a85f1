// Describes copies and memsets. The driver has some sixty calls for them, and graph nodes besides;
// each is first put into its most general form.
#pragma once

#include <cuda.h>

#include <tuple>

#include "formats/record.h"

namespace warptape::agent {

struct Session;

// One end of a copy.
struct CopyEnd {
  CUmemorytype type = CU_MEMORYTYPE_UNIFIED;
  std::uint64_t address = 0;
  CUarray array = nullptr;
  std::uint64_t x = 0;
  std::uint64_t y = 0;
  std::uint64_t z = 0;
  std::uint64_t pitch = 0;
  std::uint64_t rows = 0;
};

struct CopyRequest {
  CopyEnd to;
  CopyEnd from;
  std::uint64_t width = 0;
  std::uint64_t height = 1;
  std::uint64_t depth = 1;
};

// From a CUDA_MEMCPY2D, CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER.
template <typename Copy>
CopyRequest RequestOf(const Copy& copy) {
  const auto end = [](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array) {
    return CopyEnd{
        .type = type,
        .address = type == CU_MEMORYTYPE_HOST ? reinterpret_cast<std::uint64_t>(host) : device,
        .array = array};
  };
  CopyRequest request{.to = end(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray),
                      .from = end(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray),
                      .width = copy.WidthInBytes,
                      .height = copy.Height};
  std::tie(request.to.x, request.to.y, request.to.pitch) =
      std::tie(copy.dstXInBytes, copy.dstY, copy.dstPitch);
  std::tie(request.from.x, request.from.y, request.from.pitch) =
      std::tie(copy.srcXInBytes, copy.srcY, copy.srcPitch);
  if constexpr (requires { copy.Depth; }) {
    request.depth = copy.Depth;
    std::tie(request.to.z, request.to.rows) = std::tie(copy.dstZ, copy.dstHeight);
    std::tie(request.from.z, request.from.rows) = std::tie(copy.srcZ, copy.srcHeight);
  }
  return request;
}

void DescribePlace(Session& session, const CopyEnd& end, schema::Place::Builder place);
void DescribeCopy(Session& session, const CopyRequest& request, schema::Operation::Builder out);
void DescribeMemset(Session& session, const CUDA_MEMSET_NODE_PARAMS& request,
                    schema::Operation::Builder out);
// For work whose parts the agent cannot see. It leaves a gap that says so.
void DescribeOpaque(Session& session, const char* what, schema::Operation::Builder out);
// Leaves a gap where a copy or memset writes device memory that is no buffer.
void CheckPlaces(Session& session, schema::Operation::Reader operation);

}  // namespace warptape::agent

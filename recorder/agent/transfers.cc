#include "recorder/agent/transfers.h"

#include "recorder/agent/session.h"

namespace warptape::agent {
namespace {

bool DriverCallsItDeviceMemory(CUdeviceptr address) {
  // Unlike the singular call, this one does not fail on ordinary host memory.
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* value = &type;
  CU(cuPointerGetAttributes)(1, &attribute, &value, address);
  return type == CU_MEMORYTYPE_DEVICE;
}

}  // namespace

void DescribePlace(Session& session, const CopyEnd& end, schema::Place::Builder place) {
  using Kind = schema::Place::Kind;
  const auto locate = [&](std::uint64_t base, std::uint64_t pitch, std::uint64_t rows) {
    place.setAddress(base + end.x + ((end.y + (end.z * rows)) * pitch));
    place.setRowPitch(pitch);
    place.setSlicePitch(pitch * rows);
  };
  if (end.type == CU_MEMORYTYPE_ARRAY) {
    place.setKind(Kind::ARRAY);
    const Buffer* array = session.buffers.Find(end.array);
    // The call that made an array that we do not follow has left a gap.
    if (array == nullptr || !array->id) return place.setBuffer(~0U);
    place.setBuffer(Number(*array->id));
    return locate(0, array->shadow->row_size, array->shadow->rows);
  }
  locate(end.address, end.pitch, end.rows);
  const Buffer* buffer = session.buffers.Containing(place.getAddress());
  const bool on_host = buffer != nullptr ? buffer->kind == schema::Buffer::Kind::MAPPED_HOST
                                         : end.type == CU_MEMORYTYPE_HOST ||
                                               (end.type == CU_MEMORYTYPE_UNIFIED &&
                                                !DriverCallsItDeviceMemory(place.getAddress()));
  if (on_host) place.setKind(Kind::HOST);
}

void DescribeCopy(Session& session, const CopyRequest& request, schema::Operation::Builder out) {
  schema::Copy::Builder copy = out.initCopy();
  DescribePlace(session, request.to, copy.initTo());
  DescribePlace(session, request.from, copy.initFrom());
  copy.setWidth(request.width);
  copy.setHeight(request.height);
  copy.setDepth(request.depth);
}

void DescribeMemset(Session& session, const CUDA_MEMSET_NODE_PARAMS& request,
                    schema::Operation::Builder out) {
  schema::Memset::Builder memset = out.initMemset();
  DescribePlace(session,
                {.type = CU_MEMORYTYPE_DEVICE, .address = request.dst, .pitch = request.pitch},
                memset.initTo());
  // A memset makes even pinned host memory part of the GPU's state.
  memset.getTo().setKind(schema::Place::Kind::DEVICE);
  memset.setWidth(request.width * request.elementSize);
  memset.setHeight(request.height);
  memset.setValue(request.value);
  memset.setValueSize(static_cast<std::uint8_t>(request.elementSize));
}

void DescribeOpaque(Session& session, const char* what, schema::Operation::Builder out) {
  out.setOpaque(what);
  session.link.Gap(
      schema::Gap::Subject::STATE,
      fmt::format("the parts of {} are not recorded, only their combined effect", what));
}

void CheckPlaces(Session& session, schema::Operation::Reader operation) {
  // At level `trace`, globals are not buffers.
  if (session.level == schema::Level::TRACE || !(operation.isCopy() || operation.isMemset()))
    return;
  const schema::Place::Reader to =
      operation.isCopy() ? operation.getCopy().getTo() : operation.getMemset().getTo();
  if (to.getKind() == schema::Place::Kind::DEVICE &&
      session.buffers.Containing(to.getAddress()) == nullptr &&
      DriverCallsItDeviceMemory(to.getAddress())) {
    session.link.Gap(schema::Gap::Subject::STATE,
                     "the program writes device memory that the recorder did not see allocated; "
                     "its contents are missing");
  }
}

}  // namespace warptape::agent

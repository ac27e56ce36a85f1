// Finds the first NaN that a launch writes, while a run is being recorded.
//
// A finding ends the run, so where no type is declared this asks for more than `check` does: the
// NaN must be one that arithmetic makes, among values that are clearly floats. The GPU's own NaN
// has the bits of INT_MAX, so where a launch writes nothing else, its earlier launches decide.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "formats/device_state.h"
#include "inspect/signature.h"

namespace warptape {

class NanWatch {
 public:
  // Must be safe to call from many threads. False where the chunk is not to be had.
  using ReadChunk = std::function<bool(const Fingerprint&, Bytes&)>;

  // Takes each launch in turn, and gives "element 7 of arg0, as f32" for one that wrote a NaN.
  std::optional<std::string> operator()(schema::Kernel::Reader kernel,
                                        schema::Launch::Reader launch, const DeviceState& before,
                                        schema::Stop::Reader stop, const ReadChunk& read);

 private:
  struct Known {
    Signature signature;
    // The first values that it wrote through each pointer, by the pointer's position.
    std::map<std::size_t, Bytes> written;
  };

  std::map<std::uint32_t, Known> kernels_;
};

}  // namespace warptape

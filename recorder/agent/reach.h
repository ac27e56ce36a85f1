// The buffers that an operation can be seen to use. Only what its arguments and its module lead
// to is seen, along with pointers that the host stored in device memory.
#pragma once

#include <vector>

#include "formats/record.h"
#include "recorder/agent/buffers.h"

namespace warptape::agent {

// False where a launch sweeps every buffer anyway.
[[nodiscard]] bool ReachMatters(Session& session);
// Without repeats. Empty for a launch where that does not matter.
[[nodiscard]] std::vector<Buffer*> ReachOf(Session& session, schema::Operation::Reader operation);
// Notes the buffers that `bytes` point into, which are on their way to the GPU.
void NoteStoredPointers(Session& session, ByteView bytes);

}  // namespace warptape::agent

// CUPTI's activity records: timings, and a count of kernels that does not rest on the hooks.
// A process has one place for them, which the agent gives up when the program asks for it.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace warptape::agent {

class Link;

// Reports a gap where CUPTI cannot be had.
void StartCupti(Link& link);
// Sends the records of all that has finished.
void FlushCupti();
// 0 without CUPTI.
[[nodiscard]] std::uint32_t CuptiStreamId(CUcontext context, CUstream stream);

[[nodiscard]] bool TakesOverCupti(const char* function);
void YieldCupti();

}  // namespace warptape::agent

// The program's open NVTX ranges. They are followed from the start, since a range often opens
// before the first use of the GPU.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace warptape::agent {

struct NvtxRange {
  std::uint64_t id = 0;
  std::uint32_t thread = 0;
  std::string domain;  // Empty for the default one.
  std::string name;
  bool pushed = false;  // By push and pop, so that it covers only its own thread.
};

class NvtxRanges {
 public:
  std::uint64_t Begin(std::string domain, std::string name, bool pushed);
  void End(std::uint64_t id);
  // Ends this thread's innermost pushed range of that domain.
  void Pop(const std::string& domain);
  [[nodiscard]] int Depth(const std::string& domain) const;
  void ReportOpenOnes() const;

  // Those that cover the calling thread, outermost first.
  [[nodiscard]] std::vector<const NvtxRange*> Covering() const;

 private:
  std::map<std::uint64_t, NvtxRange> open_;
  std::uint64_t count_ = 0;
};

}  // namespace warptape::agent

#include "recorder/agent/nvtx_ranges.h"

#include <algorithm>
#include <ranges>

#include "recorder/agent/agent.h"
#include "recorder/agent/session.h"

namespace warptape::agent {
namespace {

void ReportMark(const NvtxRange& range, bool begins) {
  Session* session = Agent::Get().session();
  if (session == nullptr) return;
  session->AddEvent([&](schema::Event::Builder event) {
    schema::Mark::Builder mark = event.initMark();
    mark.setThread(range.pushed ? range.thread : 0);
    mark.setRange(range.id);
    if (!begins) return mark.setEnd();
    mark.setBegin((range.domain.empty() ? range.name : range.domain + '@' + range.name).c_str());
  });
}

bool IsPushedHere(const NvtxRange& range, const std::string& domain) {
  return range.pushed && range.thread == ThreadNumber() && range.domain == domain;
}

}  // namespace

std::uint64_t NvtxRanges::Begin(std::string domain, std::string name, bool pushed) {
  const std::uint64_t id = ++count_;
  open_[id] = {.id = id,
               .thread = ThreadNumber(),
               .domain = std::move(domain),
               .name = std::move(name),
               .pushed = pushed};
  ReportMark(open_[id], true);
  return id;
}

void NvtxRanges::End(std::uint64_t id) {
  if (const auto range = open_.extract(id)) ReportMark(range.mapped(), false);
}

void NvtxRanges::Pop(const std::string& domain) {
  for (const auto& [id, range] : std::views::reverse(open_)) {
    if (IsPushedHere(range, domain)) return End(id);
  }
}

int NvtxRanges::Depth(const std::string& domain) const {
  return static_cast<int>(std::ranges::count_if(
      open_, [&](const auto& entry) { return IsPushedHere(entry.second, domain); }));
}

void NvtxRanges::ReportOpenOnes() const {
  for (const auto& [id, range] : open_) ReportMark(range, true);
}

std::vector<const NvtxRange*> NvtxRanges::Covering() const {
  std::vector<const NvtxRange*> covering;
  for (const auto& [id, range] : open_) {
    if (!range.pushed || range.thread == ThreadNumber()) covering.push_back(&range);
  }
  return covering;
}

}  // namespace warptape::agent

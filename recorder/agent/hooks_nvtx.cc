// NVTX has its own way in: it loads the library that NVTX_INJECTION64_PATH names, and lets that
// fill its table of functions.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

#include "recorder/agent/agent.h"

namespace warptape::agent {
namespace {

// A domain's or a registered string's handle is the address of its text.
const std::string* Intern(const char* text) {
  static std::mutex mutex;
  static auto* const kTexts = new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  return &*kTexts->emplace(text != nullptr ? text : "").first;
}

std::string TextOf(const void* handle) {
  return handle != nullptr ? *static_cast<const std::string*>(handle) : "";
}
std::string TextOf(const char* text) { return text != nullptr ? text : ""; }
std::string TextOf(const wchar_t* text) {
  return text != nullptr ? std::filesystem::path(text).string() : "";
}
std::string TextOf(const nvtxEventAttributes_t* event) {
  if (event == nullptr) return "";
  if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) return TextOf(event->message.ascii);
  if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) return TextOf(event->message.unicode);
  return event->messageType == NVTX_MESSAGE_TYPE_REGISTERED ? TextOf(event->message.registered)
                                                            : "";
}

template <typename Function>
auto WithRanges(const Function& function) {
  decltype(function(Agent::Get().ranges)) result{};
  Agent::Get().Run([&] { result = function(Agent::Get().ranges); });
  return result;
}

template <typename Message>
int PushIn(nvtxDomainHandle_t domain, const Message* message) {
  return WithRanges([&](NvtxRanges& ranges) {
    ranges.Begin(TextOf(domain), TextOf(message), /*pushed=*/true);
    return ranges.Depth(TextOf(domain)) - 1;
  });
}

int PopIn(nvtxDomainHandle_t domain) {
  return WithRanges([&](NvtxRanges& ranges) {
    const int depth = ranges.Depth(TextOf(domain));
    ranges.Pop(TextOf(domain));
    return depth - 1;
  });
}

template <typename Message>
nvtxRangeId_t StartIn(nvtxDomainHandle_t domain, const Message* message) {
  return WithRanges([&](NvtxRanges& ranges) {
    return ranges.Begin(TextOf(domain), TextOf(message), /*pushed=*/false);
  });
}

void EndIn(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) {
  Agent::Get().Run([&] { Agent::Get().ranges.End(id); });
}

template <typename Message>
int Push(const Message* message) {
  return PushIn(nullptr, message);
}

template <typename Message>
nvtxRangeId_t Start(const Message* message) {
  return StartIn(nullptr, message);
}

class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    callbacks.GetModuleFunctionTable(module, &slots_, &size_);
  }

  template <typename Function>
  void Set(unsigned id, Function* function) {
    if (id < size_ && slots_[id] != nullptr) {
      *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  Table core(*callbacks, NVTX_CB_MODULE_CORE);
  core.Set(NVTX_CBID_CORE_RangePushA, Push<char>);
  core.Set(NVTX_CBID_CORE_RangePushW, Push<wchar_t>);
  core.Set(NVTX_CBID_CORE_RangePushEx, Push<nvtxEventAttributes_t>);
  core.Set(NVTX_CBID_CORE_RangePop, +[] { return PopIn(nullptr); });
  core.Set(NVTX_CBID_CORE_RangeStartA, Start<char>);
  core.Set(NVTX_CBID_CORE_RangeStartW, Start<wchar_t>);
  core.Set(NVTX_CBID_CORE_RangeStartEx, Start<nvtxEventAttributes_t>);
  core.Set(NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { EndIn(nullptr, id); });
  Table domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.Set(NVTX_CBID_CORE2_DomainCreateA, Intern);
  domains.Set(
      NVTX_CBID_CORE2_DomainRegisterStringA,
      +[](nvtxDomainHandle_t /*domain*/, const char* text) { return Intern(text); });
  domains.Set(NVTX_CBID_CORE2_DomainRangePushEx, PushIn<nvtxEventAttributes_t>);
  domains.Set(NVTX_CBID_CORE2_DomainRangePop, PopIn);
  domains.Set(NVTX_CBID_CORE2_DomainRangeStartEx, StartIn<nvtxEventAttributes_t>);
  domains.Set(NVTX_CBID_CORE2_DomainRangeEnd, EndIn);
  return 1;
}

}  // namespace warptape::agent

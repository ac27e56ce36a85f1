// The two routes by which a program asks for a driver function at run time. The third, linking,
// needs only the exported symbols.
#include <dlfcn.h>

#include <cstring>
#include <span>

#include "recorder/agent/activity.h"
#include "recorder/agent/hook.h"
#include "recorder/driver.h"

// The linker gathers the hooks into one section, so the table is there before any constructor.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" warptape::agent::Hook __start_warptape_hooks[];
extern "C" warptape::agent::Hook __stop_warptape_hooks[];
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace warptape::agent {
namespace {

std::span<Hook> Hooks() { return {__start_warptape_hooks, __stop_warptape_hooks}; }

// Going by address, not by name, leaves alone a newer version whose parameters we do not know.
constexpr auto kReplaceAddress = [](Call& call, const char* /*name*/, void** function, auto...) {
  if (!call.Succeeds() || *function == nullptr) return;
  for (Hook& hook : Hooks()) {
    if (hook.Original() == *function) *function = hook.replacement();
  }
};

[[gnu::noinline]] void* FindInLibrary(void* library, const char* name) {
  if (TakesOverCupti(name)) YieldCupti();
  for (Hook& hook : Hooks()) {
    if (std::strcmp(hook.name, name) != 0) continue;
    const void* original = hook.Original();
    // Last, so that dlerror speaks of the program's own request.
    void* found = RealDlsym()(library, name);
    return found == original ? hook.replacement() : found;
  }
  return RealDlsym()(library, name);
}

}  // namespace

void* Hook::Original() {
  void* function = original.load(std::memory_order_relaxed);
  if (function == nullptr) original.store(function = DriverFunction(name));
  return function;
}

WARPTAPE_HOOK(cuGetProcAddress_v2, 5, kReplaceAddress)
WARPTAPE_OLD_HOOK(cuGetProcAddress, PFN_cuGetProcAddress_v11030, 4, kReplaceAddress)

}  // namespace warptape::agent

// RTLD_NEXT and RTLD_DEFAULT depend on who asks, so the C library must see the program's own
// return address. The build makes the last line a jump, and a test checks that it did.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && std::strncmp(name, "cu", 2) == 0) {
    return warptape::agent::FindInLibrary(handle, name);
  }
  using Jump = void* (*)(void*, const char*) noexcept;
  return reinterpret_cast<Jump>(warptape::RealDlsym())(handle, name);
}

// A program built with AddressSanitizer would otherwise refuse to start behind any preload.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

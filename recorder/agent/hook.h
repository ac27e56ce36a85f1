// Stands in front of the driver's functions. One line for each makes the exported symbol and the
// table entry that dlsym and cuGetProcAddress hand out:
//
//   WARPTAPE_HOOK(cuMemFree_v2, 1, Free)      // void Free(Call&, CUdeviceptr)
//
// A handler runs with the agent's lock held. Whatever it does or throws, the driver is called
// exactly once, and the program gets the driver's own result.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <atomic>
#include <optional>
#include <tuple>

namespace warptape::agent {

struct alignas(32) Hook {
  const char* name;
  void* (*replacement)();
  std::atomic<void*> original;  // Found at first use.

  [[nodiscard]] void* Original();
};

// Borrows a lambda, without the allocation that std::function may make.
template <typename Result>
class Borrowed {
 public:
  template <typename Function>
  explicit Borrowed(const Function* function)
      : function_(function),
        invoke_([](const void* erased) { return (*static_cast<const Function*>(erased))(); }) {}
  Result operator()() const { return invoke_(function_); }

 private:
  const void* function_;
  Result (*invoke_)(const void*);
};

// The program's call.
class Call {
 public:
  Call(const char* name, bool per_thread, Borrowed<CUresult> original)
      : name_(name), per_thread_(per_thread), original_(original) {}

  // Makes the call, the first time only. The agent's lock is not held meanwhile.
  CUresult operator()();
  [[nodiscard]] bool Succeeds() { return (*this)() == CUDA_SUCCESS; }

  [[nodiscard]] const char* name() const { return name_; }
  // What the null stream means depends on which twin of a function the program called.
  [[nodiscard]] CUstream Resolve(CUstream stream) const {
    if (stream != nullptr) return stream;
    return per_thread_ ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }

  CUresult Intercept(Borrowed<void> handler);

 private:
  const char* name_;
  bool per_thread_;
  Borrowed<CUresult> original_;
  std::optional<CUresult> result_;
};

template <typename Function>
struct Signature;
template <typename... Parameters>
struct Signature<CUresult (*)(Parameters...)> {
  template <std::size_t kIndex>
  using Parameter = std::tuple_element_t<kIndex, std::tuple<Parameters...>>;
};

template <typename Handler, typename... Arguments>
CUresult Dispatch(Hook& hook, bool per_thread, const Handler& handler, Arguments... arguments) {
  const auto original = [&] {
    return reinterpret_cast<CUresult (*)(Arguments...)>(hook.Original())(arguments...);
  };
  Call call(hook.name, per_thread, Borrowed<CUresult>(&original));
  const auto handle = [&] { handler(call, arguments...); };
  return call.Intercept(Borrowed<void>(&handle));
}

}  // namespace warptape::agent

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WARPTAPE_EACH_0(F, T)
#define WARPTAPE_EACH_1(F, T) F(T, 0)
#define WARPTAPE_EACH_2(F, T) WARPTAPE_EACH_1(F, T), F(T, 1)
#define WARPTAPE_EACH_3(F, T) WARPTAPE_EACH_2(F, T), F(T, 2)
#define WARPTAPE_EACH_4(F, T) WARPTAPE_EACH_3(F, T), F(T, 3)
#define WARPTAPE_EACH_5(F, T) WARPTAPE_EACH_4(F, T), F(T, 4)
#define WARPTAPE_EACH_6(F, T) WARPTAPE_EACH_5(F, T), F(T, 5)
#define WARPTAPE_EACH_7(F, T) WARPTAPE_EACH_6(F, T), F(T, 6)
#define WARPTAPE_EACH_8(F, T) WARPTAPE_EACH_7(F, T), F(T, 7)
#define WARPTAPE_EACH_9(F, T) WARPTAPE_EACH_8(F, T), F(T, 8)
#define WARPTAPE_EACH_10(F, T) WARPTAPE_EACH_9(F, T), F(T, 9)
#define WARPTAPE_EACH_11(F, T) WARPTAPE_EACH_10(F, T), F(T, 10)
#define WARPTAPE_EACH_12(F, T) WARPTAPE_EACH_11(F, T), F(T, 11)
#define WARPTAPE_EACH_15(F, T) WARPTAPE_EACH_12(F, T), F(T, 12), F(T, 13), F(T, 14)
#define WARPTAPE_EACH_16(F, T) WARPTAPE_EACH_15(F, T), F(T, 15)
#define WARPTAPE_PARAMETER(T, i) Signature<T>::Parameter<i> a##i
#define WARPTAPE_ARGUMENT(T, i) a##i
#define WARPTAPE_AFTER_COMMA(...) __VA_OPT__(, ) __VA_ARGS__

// The assembler name keeps clear of cuda.h, which renames some functions and omits others.
#define WARPTAPE_DEFINE_HOOK(id, name, T, count, per_thread, ...)                      \
  [[gnu::visibility("default")]] CUresult Hook_##id(                                   \
      WARPTAPE_EACH_##count(WARPTAPE_PARAMETER, T)) asm(name);                         \
  [[gnu::used, gnu::retain, gnu::section("warptape_hooks")]] constinit Hook hook_##id{ \
      name, [] { return reinterpret_cast<void*>(&Hook_##id); }, nullptr};              \
  CUresult Hook_##id(WARPTAPE_EACH_##count(WARPTAPE_PARAMETER, T)) {                   \
    static_assert(std::is_same_v<decltype(&Hook_##id), T>);                            \
    return Dispatch(hook_##id, per_thread, [](Call& call, auto... arguments) {         \
      (__VA_ARGS__)(call, arguments...);                                               \
    } WARPTAPE_AFTER_COMMA(WARPTAPE_EACH_##count(WARPTAPE_ARGUMENT, T)));              \
  }

#define WARPTAPE_HOOK(name, count, ...) \
  WARPTAPE_DEFINE_HOOK(name##_, #name, decltype(&name), count, false, __VA_ARGS__)
// For an older version of a function, which cuda.h no longer declares.
#define WARPTAPE_OLD_HOOK(name, T, count, ...) \
  WARPTAPE_DEFINE_HOOK(name##_, #name, T, count, false, __VA_ARGS__)
// For a function with a twin whose null stream is the per-thread one.
#define WARPTAPE_TWIN_HOOKS(name, suffix, count, ...)                              \
  WARPTAPE_DEFINE_HOOK(name##_, #name, decltype(&name), count, false, __VA_ARGS__) \
  WARPTAPE_DEFINE_HOOK(name##suffix, #name #suffix, decltype(&name), count, true, __VA_ARGS__)
#define WARPTAPE_OLD_TWIN_HOOKS(name, T, count, ...)                 \
  WARPTAPE_DEFINE_HOOK(name##_, #name, T, count, false, __VA_ARGS__) \
  WARPTAPE_DEFINE_HOOK(name##_ptsz, #name "_ptsz", T, count, true, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

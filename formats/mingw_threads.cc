// When a thread ends, MinGW frees its thread_local objects and runs their destructors in the order
// in which each of the two jobs was first asked for. Left alone, it frees them first.
#ifdef __MINGW32__
#include <cxxabi.h>

// cmake/mingw.cmake names it to the linker, since nothing calls it.
extern "C" [[gnu::constructor(101)]] void WarptapeDestroyBeforeFreeing() {
  abi::__cxa_thread_atexit([](void*) {}, nullptr, nullptr);
}
#endif

// Linked into the programs that have a sanitizer. The options are built in, since tests clear the daemon's environment.
#include <dlfcn.h>

// Each report becomes a file. Fault handlers and their stacks are left to the runtimes, which recover from overflows.
#define COMMON_OPTIONS "log_path=" KOINE_REPORTS "/report:handle_segv=0:handle_sigbus=0:use_sigaltstack=0:"

namespace {

/// GCC's UBSan is a library beside ASan's, and hands its own log_path to that one by mistake.
[[gnu::constructor]] void direct_ubsan_reports() {
  void* const ubsan = dlopen("libubsan.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (ubsan == nullptr) return;
  reinterpret_cast<void (*)(const char*)>(dlsym(ubsan, "__sanitizer_set_report_path"))(KOINE_REPORTS "/undefined");
}

}  // namespace

extern "C" {

const char* __asan_default_options() {
  // Ruby's collector and the checks of stack depth need locals to be on the real stack.
  // A script may ask for more memory than there is, and must get its language's error.
  return COMMON_OPTIONS "detect_stack_use_after_return=0:allocator_may_return_null=1:suppressions=" KOINE_SUPPRESSIONS
                        "/address.supp";
}

const char* __ubsan_default_options() { return COMMON_OPTIONS "print_stacktrace=1:print_summary=1"; }

const char* __tsan_default_options() {
  return COMMON_OPTIONS "allocator_may_return_null=1:die_after_fork=0:suppressions=" KOINE_SUPPRESSIONS "/thread.supp";
}

/// PHP loads its extensions with RTLD_DEEPBIND, which would hide their calls of malloc from the sanitizer.
void* dlopen(const char* file, int mode) noexcept {
  static const auto next = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  return next(file, mode & ~RTLD_DEEPBIND);
}
}

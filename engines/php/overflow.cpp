#include "engines/php/overflow.h"

#include <link.h>
#include <ucontext.h>

#include <csignal>
#include <span>

#include "engines/php/zend.h"
#include "kobject/thread.h"

namespace koine::php {
namespace {

struct sigaction earlier{};
std::uintptr_t code_start = 0;
std::uintptr_t code_size = 0;
volatile std::sig_atomic_t overflowed = 0;

int find_php_code(dl_phdr_info* library, std::size_t, void*) {
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && reinterpret_cast<std::uintptr_t>(&execute_ex) - start < segment.p_memsz) {
      code_start = start;
      code_size = segment.p_memsz;
      return 1;
    }
  }
  return 0;
}

/// Only PHP's own code may be left by a jump: another library might hold a lock, such as that of malloc.
bool is_overflow_in_php(const siginfo_t& fault, const mcontext_t& registers) {
#ifdef __aarch64__
  const auto instruction = static_cast<std::uintptr_t>(registers.pc);
  const auto stack_pointer = static_cast<std::intptr_t>(registers.sp);
#else
  const auto instruction = static_cast<std::uintptr_t>(registers.gregs[REG_RIP]);
  const std::intptr_t stack_pointer = registers.gregs[REG_RSP];
#endif
  constexpr std::intptr_t near = 1 << 16;
  return fault.si_code > 0 && instruction - code_start < code_size &&
         std::abs(reinterpret_cast<std::intptr_t>(fault.si_addr) - stack_pointer) < near;
}

void on_fault(int number, siginfo_t* fault, void* context) {
  if (is_overflow_in_php(*fault, static_cast<ucontext_t*>(context)->uc_mcontext) && EG(bailout) != nullptr) {
    overflowed = 1;
    zend_bailout();
  }
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(number, fault, context);
  const SignalSetup setup;
  sigaction(number, &earlier, nullptr);
}

class SignalStack {
 public:
  SignalStack() {
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    if ((stack.ss_flags & SS_DISABLE) == 0) return;
    constexpr std::size_t size = std::size_t{64} << 10U;
    memory_ = std::make_unique_for_overwrite<char[]>(size);
    stack = {.ss_sp = memory_.get(), .ss_size = size};
    const SignalSetup setup;
    sigaltstack(&stack, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  ~SignalStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    const SignalSetup setup;
    if (memory_) sigaltstack(&none, nullptr);
  }

 private:
  std::unique_ptr<char[]> memory_;
};

}  // namespace

void catch_native_overflows() {
  dl_iterate_phdr(find_php_code, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  // The handler jumps out, which would leave the signal blocked.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  const SignalSetup setup;
  sigaction(SIGSEGV, &action, &earlier);
}

void prepare_thread_for_overflow() { thread_local const SignalStack stack; }

bool take_native_overflow() {
  const bool did = overflowed != 0;
  overflowed = 0;
  return did;
}

}  // namespace koine::php

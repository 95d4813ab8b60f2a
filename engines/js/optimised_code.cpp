#include "engines/js/optimised_code.h"

#include <atomic>
#include <cstdint>

#include "engines/js/heap_layout.h"
#include "engines/js/natives.h"

namespace koine::js {
namespace {

/// The layout of v8::internal::StackGuard.
struct StackGuard {
  v8::Isolate* isolate;
  std::array<std::uintptr_t, 2> true_limits;
  std::atomic<std::uintptr_t> limit;
  std::array<std::uintptr_t, 2> unused;
  /// Not null while V8 puts interrupts off.
  void* postponement;
  std::atomic<std::uint32_t> interrupts;
};
static_assert(sizeof(StackGuard) == Internals::kStackGuardSize);

/// Every check of the stack fails against it, and so looks for interrupts.
constexpr std::uintptr_t interrupting_limit = ~std::uintptr_t{1};
constexpr std::uint32_t embedders_interrupt = 1U << 4U;
/// Those of TurboFan, Sparkplug and Maglev.
constexpr std::uint32_t compilers_interrupts = (1U << 2U) | (1U << 3U) | (1U << 9U);

bool has_compilers = false;

StackGuard& stack_guard(const InJs& js) {
  return *reinterpret_cast<StackGuard*>(reinterpret_cast<std::byte*>(js.isolate()) +
                                        Internals::kIsolateStackGuardOffset);
}

Handle knows_stack_guard(InJs& js, const Arguments& /*arguments*/) {
  js.isolate()->RequestInterrupt([](v8::Isolate* /*isolate*/, void* /*data*/) {}, nullptr);
  const StackGuard& guard = stack_guard(js);
  return js.boolean(guard.isolate == js.isolate() && guard.limit == interrupting_limit &&
                    guard.postponement == nullptr && (guard.interrupts & embedders_interrupt) != 0);
}

}  // namespace

void claim_optimised_code(const InJs& js) {
  StackGuard& guard = stack_guard(js);
  if (!has_compilers || guard.postponement != nullptr) return;
  guard.interrupts |= compilers_interrupts;
  guard.limit = interrupting_limit;
}

void add_optimised_code_natives(Natives& natives) {
  const InJs& js = natives.js();
  // With --jitless there is no WebAssembly, and no compiler to take these interrupts.
  has_compilers = !js.member(js.context()->Global(), "WebAssembly")->IsUndefined();
  natives.add<knows_stack_guard>("knowsStackGuard");
}

}  // namespace koine::js

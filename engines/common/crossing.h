#pragma once

#include <cstdint>
#include <type_traits>

#include "kobject/engine.h"
#include "kobject/thread.h"

namespace koine {

/// Whether a stop of the current Activity reaches the code that an entry runs. An engine's own tidying ignores them.
enum class Stops : std::uint8_t { raised, ignored };

/// Gives the result of `body`, where `run` takes only a callable that returns nothing.
template <class... Parameters, class Run, class Body>
auto result_through(const Run& run, const Body& body) {
  using Result = std::invoke_result_t<const Body&, Parameters...>;
  if constexpr (std::is_void_v<Result>) {
    run(body);
  } else {
    Result result{};
    run([&](Parameters... parameters) { result = body(parameters...); });
    return result;
  }
}

/// For `here_or_on_worker`, whose callers it keeps small.
template <class Enter, class MayEnter>
[[gnu::noinline]] std::invoke_result_t<const Enter&> on_worker(Host& host, const Enter& enter,
                                                               const MayEnter& may_enter);

/// Runs `enter` with enough stack, on a thread's own: this one's if `may_enter()`, and otherwise a worker's.
template <class Enter, class MayEnter = std::true_type>
[[gnu::always_inline]] inline std::invoke_result_t<const Enter&> here_or_on_worker(Host& host, const Enter& enter,
                                                                                   const MayEnter& may_enter = {}) {
  if (!may_enter() || !on_own_stack()) [[unlikely]] {
    return on_worker(host, enter, may_enter);
  }
  check_stack();
  return enter();
}

template <class Enter, class MayEnter>
std::invoke_result_t<const Enter&> on_worker(Host& host, const Enter& enter, const MayEnter& may_enter) {
  // A substitute for a worker has to hand over in turn.
  return result_through([&](const auto& call) { host.hand_over(call); },
                        [&] { return here_or_on_worker(host, enter, may_enter); });
}

}  // namespace koine

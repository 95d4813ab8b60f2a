#pragma once

namespace koine {

/// Whether a script has left something that is bound to this thread, such as a thread-local variable. Engines set it,
/// and the host clears it after their `forget_thread`. Such a thread serves no crowd of clients, who would all see
/// that.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local bool is_thread_marked;

}  // namespace koine

#pragma once

namespace koine::js {

/// Whether the thread that keeps Node's trusted certificates has been started.
bool has_one_thread();

}  // namespace koine::js

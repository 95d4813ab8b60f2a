#pragma once

namespace koine::php {

/// Declares `koine()`, `shared()` and the class of the first. From module start-up, after Koine\Proxy.
void register_api();

}  // namespace koine::php

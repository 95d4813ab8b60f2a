#pragma once

#include <string_view>

namespace koine {

class Gate;
class TlsIdentity;

/// Serves HTTP on a connected socket, which it then owns. `own_host` outlives it. On the loop's thread.
void serve_http(Gate& gate, const TlsIdentity* tls, std::string_view own_host, int descriptor);

}  // namespace koine

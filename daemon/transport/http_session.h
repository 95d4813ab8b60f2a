#pragma once

#include <string_view>

namespace koine {

class NetworkContext;
class TlsIdentity;

/// Serves HTTP on a connected socket, which it then owns. `own_host` outlives it. On the loop's thread.
void serve_http(NetworkContext& network, const TlsIdentity* tls, std::string_view own_host, int descriptor);

}  // namespace koine

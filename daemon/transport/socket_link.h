#pragma once

#include <functional>

#include "protocol/address.h"

namespace koine {

class Connection;
class IoLoop;
class LoanWatch;
struct Services;

struct SocketSetting {
  const IoLoop& loop;
  LoanWatch& loans;
  Services& services;
  Framing framing = Framing::lines;
  /// Sees each new connection before any input is read.
  std::function<void(Connection&)> prepare{};
};

/// Serves a connected stream socket, which it then owns, until the hang-up. On the loop's thread.
void serve_socket(const SocketSetting& setting, int descriptor);

}  // namespace koine

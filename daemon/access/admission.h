#pragma once

#include <string>

namespace koine {

struct TokenScope;

/// The terms on which a transport let a connection in. The default allows everything.
struct Admission {
  /// Null unless it showed a scoped token.
  const TokenScope* scope = nullptr;
  /// From the Koine-Workspace header: for the requests that name none.
  std::string workspace{};
  /// An HTTP POST, which can carry nothing but its replies.
  bool replies_only = false;
};

}  // namespace koine

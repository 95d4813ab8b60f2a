#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace koine {

class Grant;
struct Method;
struct TokenScope;

/// In a role's paths, it stands for the user.
inline constexpr std::string_view user_step = "{user}";

/// The terms on which a transport let a connection in. The default allows everything.
struct Admission {
  /// Null unless it showed a scoped token.
  const TokenScope* scope = nullptr;
  /// That token, which keeps `scope` alive.
  std::shared_ptr<Grant> grant{};
  /// From the Koine-Workspace header: for the requests that name none.
  std::string workspace{};
  /// An HTTP POST, which can carry nothing but its replies.
  bool replies_only = false;
  /// For a route: what the connection's one request runs, in place of a method of the table.
  std::shared_ptr<const Method> only_method{};
};

}  // namespace koine

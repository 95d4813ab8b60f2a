#pragma once

#include <optional>

#include "daemon/session/request.h"

namespace koine {

/// A request that has passed its checks, and has no workspace yet.
struct CheckedCall {
  const Method* method = nullptr;
  /// Empty for a notification.
  std::optional<Value> id{};
  Params params{};
  /// The method's, unless this very request is not to make a workspace.
  Naming naming = Naming::any;
  ReplySlot slot{};
  std::size_t bytes = 0;
  PassedDescriptors descriptors{};

  [[nodiscard]] bool opens() const { return naming == Naming::opening; }
};

inline RpcError refusal_while_stopping() {
  RpcError refusal(Code::cancelled, "the daemon is stopping");
  refusal.data.emplace_back("stopped", true);
  return refusal;
}

}  // namespace koine

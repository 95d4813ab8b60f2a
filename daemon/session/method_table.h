#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "daemon/access/permissions.h"
#include "protocol/params.h"

namespace koine {

class Request;
class RequestActivity;
struct Services;

struct Method {
  MethodSpec spec;
  /// Gives the result, already passed as the request asks, or throws Error or RpcError.
  std::function<Value(Request&)> handler;
  Permission permission;
  /// Takes its place, with the same parameters, in a request that has `detach`.
  std::shared_ptr<const Method> detached{};
  /// In place of `handler`, for a method that takes no turn and no thread. It runs as the request arrives, and must not
  /// wait. It throws, or sees to it that `answer_with` is called, then or later.
  std::function<void(RequestActivity&)> starter{};
  /// Tried first, on the thread that read the request, where no other is in front of it. It must not wait, and gives
  /// what `handler` would. Where it gives nothing or throws Error, it has done nothing.
  std::optional<Value> (*shortcut)(Services&, const Params&) = nullptr;
};

/// Filled before the first connection, and then only read.
class MethodTable {
 public:
  void add(MethodSpec spec, std::function<Value(Request&)> handler, Permission permission = {}) {
    add(Method{.spec = std::move(spec), .handler = std::move(handler), .permission = permission});
  }
  void add(Method method) {
    const Method& added = methods_.emplace_back(std::move(method));
    by_length_.at(added.spec.name.size()).emplace_back(added.spec.name, &added);
    specs_.push_back(&added.spec);
  }

  [[nodiscard]] const Method* find(std::string_view name) const {
    if (name.size() >= by_length_.size()) return nullptr;
    for (const auto& [known, method] : by_length_[name.size()]) {
      if (is_same_name(known, name)) return method;
    }
    return nullptr;
  }

  /// In the order in which they were added.
  [[nodiscard]] const std::vector<const MethodSpec*>& specs() const { return specs_; }

  /// What a scoped token's `methods` may list.
  [[nodiscard]] std::vector<std::string_view> grantable() const {
    std::vector<std::string_view> names;
    for (const MethodSpec* spec : specs_) {
      if (find(spec->name)->permission.scoped == ScopedUse::if_listed) names.push_back(spec->name);
    }
    return names;
  }

 private:
  std::deque<Method> methods_;
  /// Few names have the same length, and to compare with those is quicker than to hash.
  std::array<std::vector<std::pair<std::string_view, const Method*>>, 32> by_length_;
  std::vector<const MethodSpec*> specs_;
};

}  // namespace koine

#pragma once

#include <compare>
#include <string>

namespace koine {

struct Admission;

/// Whose names and workspaces are meant: those of the tokens with a `template` that have one name and user. Both are
/// empty for everybody else.
struct WorkspaceOwner {
  static WorkspaceOwner of(const Admission& admission);

  [[nodiscard]] bool is_guest() const { return !token.empty(); }
  /// What the main token calls such a workspace.
  [[nodiscard]] std::string qualify(const std::string& name) const {
    return is_guest() ? token + (user.empty() ? "" : "(" + user + ")") + ":" + name : name;
  }

  auto operator<=>(const WorkspaceOwner&) const = default;

  std::string token{};
  std::string user{};
};

}  // namespace koine

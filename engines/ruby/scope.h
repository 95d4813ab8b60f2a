#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "engines/ruby/crossing.h"
#include "kobject/remembering_scope.h"

namespace koine::ruby {

std::shared_ptr<Scope> make_ruby_scope(std::shared_ptr<Workspace> workspace);

/// How a workspace's Ruby objects reach it. They may outlive the Scope.
struct WorkspaceLink {
  std::shared_ptr<Workspace> workspace;
  std::weak_ptr<RememberingScope> scope;

  /// What `find_name` would give, or null where it has to be asked. Any lock may be held.
  [[nodiscard]] Ref recall_name(std::string_view name) const;
  /// Another language's function or class. Hold no lock.
  [[nodiscard]] std::optional<Value> find_name(std::string_view name) const;
};

/// The `Koine::Scope` whose `main` or whose module `object` is, or nil.
VALUE scope_attached_to(VALUE object);

/// Valid while `scope` lives.
const WorkspaceLink& link_of(VALUE scope);

/// The `Koine::Scope` of the current Activity's workspace or of the running exit hook, or nil.
VALUE current_scope(InRuby& ruby);

/// The `Koine::RealScope`, or nil.
VALUE real_top_level_scope(InRuby& ruby);

void define_scopes();

}  // namespace koine::ruby

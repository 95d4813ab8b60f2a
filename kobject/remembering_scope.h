#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "kobject/engine.h"

namespace koine {

/// A Scope whose engine hears of changes to top-level names, so that to find one again costs no entry into an engine.
/// What it adds to Scope is thread-safe and never waits, so any lock may be held.
class RememberingScope : public Scope {
 public:
  /// Changes whenever a bare name, in any workspace, may have come to mean something other than was remembered.
  static const std::atomic<std::uint32_t>& edition();
  /// Changes it, after a workspace has gained or lost a scope.
  static void begin_edition();

  std::optional<Value> definition(std::string_view name) final;
  /// What `definition` would give, with null for nothing. Empty where only the engine can tell.
  [[nodiscard]] std::optional<Ref> recall_definition(std::string_view name) const;
  /// For the engine to call, with its lock, at the latest when a name that it has had remembered changes.
  void forget_definitions();

  /// What `Workspace::find_name` would give this scope, or null where it has to be asked.
  [[nodiscard]] Ref recall_foreign(std::string_view name) const;
  /// For a workspace that has found `function` in `found_in`, an edition, with nothing but `recall_definition`.
  void remember_foreign(std::string_view name, const Ref& function, std::uint32_t found_in) const;

  /// For the engine to call, with its lock. Null says that there is no such definition.
  void remember_definition(std::string_view name, Ref function);

 private:
  /// As `definition`, for a name that is not remembered.
  virtual std::optional<Value> find_definition(std::string_view name) = 0;

  struct Foreign {
    /// Its own scope holds it for as long as the edition lasts.
    std::weak_ptr<KObject> function;
    std::uint32_t edition = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Ref, std::less<>> definitions_;
  mutable std::map<std::string, Foreign, std::less<>> foreign_;
};

}  // namespace koine

#pragma once

#include <memory>
#include <optional>
#include <span>

#include "kobject/engine.h"
#include "kobject/registry/node.h"

namespace koine {

class Registry;
class Request;

/// The scope of the request's `language`, in its workspace.
std::shared_ptr<Scope> scope_of(const Request& request);

/// A path under a handle, a language's top level, or the registry. Within the registry's own lists and maps, an
/// operation checks the way and acts under one lock. Beyond them it enters scripts' objects, if the client may.
class Place {
 public:
  explicit Place(Request& request);

  [[nodiscard]] bool exists() const;
  /// Throws where nothing is there.
  [[nodiscard]] Value read(Pass pass) const;
  void write(const Value& value) const;
  /// Whether it was there.
  [[nodiscard]] bool remove() const;

  /// Whether the client is kept to the registry's own lists and maps.
  [[nodiscard]] bool is_confined() const { return is_confined_; }
  /// Throws as `read` would.
  void check_read(Pass pass) const { static_cast<void>(read(pass)); }
  /// A patch never enters a script's object; for a confined client, this makes the refusal a denial.
  void check_pointers(const Value& steps) const;

  [[nodiscard]] std::span<const Value> parent_path() const { return std::span(path).first(path.size() - 1); }

  /// Null unless the root is a language's top level.
  const std::shared_ptr<Scope> scope;
  const Value root;
  const Path path;

 private:
  [[nodiscard]] Node* plain_tree() const;
  /// Empty where `way` goes on into a script's object.
  [[nodiscard]] std::optional<Reach> follow(const InTree& lock, Node& tree, std::span<const Value> way) const;
  void need_path() const;
  void check_entry(std::span<const Value> way) const;

  const bool is_confined_;
  /// Null for any other root.
  Registry* const registry_;
};

}  // namespace koine

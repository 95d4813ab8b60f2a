#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kobject/engine.h"
#include "kobject/path.h"
#include "protocol/method_spec.h"

namespace koine {

class Request;

/// `own`, and then `workspace`, `timeout_ms`, `as`, `await` and `output`.
std::vector<ParamSpec> with_script_params(std::vector<ParamSpec> own);
/// `target`, `language` and `path`, and then `with_script_params(own)`.
std::vector<ParamSpec> with_place_params(std::vector<ParamSpec> own = {});
ParamSpec language_param();
ParamSpec workspace_param();

/// The scope of the request's `language`, in its workspace.
std::shared_ptr<Scope> scope_of(const Request& request);

/// A path under a handle, a language's top level, or the registry.
struct Place {
  explicit Place(Request& request);

  /// The object that holds the last step. Throws where there is none, or the path is empty.
  [[nodiscard]] Ref holder() const;
  [[nodiscard]] std::span<const Value> parent_path() const { return std::span(path).first(path.size() - 1); }

  Value root;
  Path path;
  bool in_registry;
};

}  // namespace koine

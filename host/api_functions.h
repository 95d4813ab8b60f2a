#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kobject/kobject.h"

namespace koine {

class Attachments;
class ScriptHost;
class LocalWorkspace;

/// Whose `koine` object a function was read from.
struct ApiContext {
  ScriptHost* host;
  /// Empty for libraries.
  std::optional<std::weak_ptr<LocalWorkspace>> home;

  /// Throws where there is none.
  [[nodiscard]] std::shared_ptr<LocalWorkspace> workspace() const;
  /// A function that has outlived its own workspace attaches things to its caller's. Throws where there is none.
  [[nodiscard]] std::shared_ptr<Attachments> attachments() const;
};

/// A call's arguments. Each method throws `Fault::invalid`, with the usage, for one that is missing or of a wrong type.
struct Arguments {
  const Call& call;
  std::string_view usage;

  [[nodiscard]] const Value& at(std::size_t index) const;
  [[nodiscard]] const std::string& text(std::size_t index) const;
  [[nodiscard]] const Ref& object(std::size_t index) const;
  /// The block, if there is one.
  [[nodiscard]] const Ref& function(std::size_t index) const;
  [[noreturn]] void refuse(std::string_view wanted, const Value& given) const;
};

struct ApiFunction {
  /// Such as "eval(language, code)".
  std::string_view usage;
  Value (*body)(const ApiContext&, const Arguments&);
  bool live_arguments = false;

  [[nodiscard]] std::string_view name() const { return usage.substr(0, usage.find('(')); }
};

/// Observing, patches, events and jobs.
std::span<const ApiFunction> live_functions();
/// The values and the syntax that a language lacks.
std::span<const ApiFunction> syntax_functions();
/// Users and routes.
std::span<const ApiFunction> backend_functions();

}  // namespace koine

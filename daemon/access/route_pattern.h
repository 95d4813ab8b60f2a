#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "daemon/access/url_text.h"

namespace koine {

/// Such as "POST /hooks/{name}".
class RoutePattern {
 public:
  /// Throws `Fault::invalid`, with the cause.
  explicit RoutePattern(std::string_view text);

  /// As it was given. It holds no quote, backslash or control character.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::string& method() const { return method_; }

  [[nodiscard]] bool matches(const Segments& path) const;
  /// For a path that matches: the map of what its parameters stand for.
  [[nodiscard]] Value params_in(const Segments& path) const;

  /// Of two that match one path: whether this has fixed text at the first place where only one has.
  [[nodiscard]] bool is_narrower_than(const RoutePattern& other) const;
  /// Whether they differ in no more than spelling and the names of parameters.
  [[nodiscard]] bool is_same_as(const RoutePattern& other) const;

 private:
  struct Part {
    /// The fixed text, or the parameter's name.
    std::string text;
    bool is_parameter;
  };

  std::string text_;
  std::string method_;
  std::vector<Part> parts_;
};

}  // namespace koine

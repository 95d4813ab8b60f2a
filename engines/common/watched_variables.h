#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

namespace koine {

inline std::optional<std::string> variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

/// Some of the environment, as it was when this was made. With it `Engine::adopt_process` need not enter a runtime again
/// after its practice, which takes long once the processor's caches have gone cold.
class WatchedVariables {
 public:
  explicit WatchedVariables(const std::vector<std::string>& names) {
    for (const std::string& name : names) noted_.emplace_back(name, variable(name));
  }

  [[nodiscard]] bool have_changed() const {
    return std::ranges::any_of(noted_, [](const auto& noted) { return variable(noted.first) != noted.second; });
  }

 private:
  std::vector<std::pair<std::string, std::optional<std::string>>> noted_;
};

}  // namespace koine

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/client.h"

namespace koine::test {

/// One request, and what must come of it. With no expectation it must only succeed.
struct Step {
  int line = 0;
  std::string method = "evaluate";
  Json params = Json::object();
  /// The code to evaluate, or the JSON text of another method's parameters.
  std::string text{};
  std::optional<std::string> result{};
  std::optional<int> error_code{};
  std::string error_text{};
};

/// Steps on one connection.
struct Case {
  std::string title;
  std::vector<Step> steps{};
  /// It is about sharing a process, so an isolated workspace does not play it.
  bool is_common_only = false;
};

/// Cases on one daemon.
struct Script {
  std::vector<std::string> flags{};
  std::vector<Case> cases{};
};

/// docs/testing.md has both formats.
Script read_scenarios(const std::filesystem::path& file);
Script read_examples(const std::filesystem::path& page);

}  // namespace koine::test

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace koine::cli {

class Client;

/// The languages of a daemon's engines.
class Languages {
 public:
  explicit Languages(Client& client);

  /// The engine that a word stands for, in any letter case: its name, an alias or a file ending, or its
  /// interpreter, with or without a version.
  [[nodiscard]] std::optional<std::string> find(std::string_view word) const;
  /// The same, and throws UsageError where there is none.
  [[nodiscard]] std::string require(std::string_view word) const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  struct Language {
    std::string name;
    std::vector<std::string> words;
  };

  std::vector<Language> languages_;
};

}  // namespace koine::cli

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
  /// As `find`, for the tag or ending of the code at `place`. Throws UsageError where the word stands for one of the
  /// standard engines and the daemon runs without it, or a check in that language would pass unrun.
  [[nodiscard]] std::optional<std::string> for_source(const std::string& place, std::string_view word) const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  struct Language {
    std::string name;
    std::vector<std::string> words;
  };

  [[nodiscard]] std::string absence_of(std::string_view word) const;

  std::vector<Language> languages_;
};

}  // namespace koine::cli

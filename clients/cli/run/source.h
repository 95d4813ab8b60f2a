#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/rpc/languages.h"

namespace koine::cli {

/// A whole script, or one block of a Markdown file.
struct Step {
  /// FILE or FILE:LINE.
  std::string name;
  std::string language;
  std::string code;
  int first_line = 1;
};

/// A file to run, or standard input.
class Source {
 public:
  /// Reads it; "-" is standard input. Throws UsageError.
  explicit Source(const std::string& name);

  /// As the user wrote it.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// As the daemon must know it, whatever its folder.
  [[nodiscard]] const std::string& filename() const { return filename_; }

  /// `asked` is the user's --language. Throws UsageError if the language is unknown or the code is no UTF-8.
  [[nodiscard]] std::vector<Step> steps(const Languages& languages, const std::optional<std::string>& asked) const;

 private:
  [[nodiscard]] std::optional<std::string> shebang_language(const Languages& languages) const;
  [[nodiscard]] std::vector<Step> blocks(const Languages& languages) const;
  [[nodiscard]] Step checked(Step step) const;

  std::string name_;
  std::string filename_;
  std::string text_;
};

}  // namespace koine::cli

#include "clients/cli/run/source.h"

#include <algorithm>
#include <filesystem>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"
#include "clients/cli/run/markdown.h"

namespace koine::cli {
namespace {

constexpr const char* standard_input = "<stdin>";

bool means_markdown(std::string_view word) {
  const std::string lower = in_lower_case(word.starts_with('.') ? word.substr(1) : word);
  return lower == "md" || lower == "markdown";
}

/// Links in the folders are resolved, as `..` after one cannot be dropped by looking at the name alone.
std::string absolute_name(const std::string& name) {
  const auto path = std::filesystem::absolute(name);
  return std::filesystem::weakly_canonical(path.parent_path()) / path.filename();
}

}  // namespace

Source::Source(const std::string& name)
    : name_(name == "-" ? standard_input : name), text_(without_byte_order_mark(read_input(name))) {
  filename_ = name == "-" ? standard_input : absolute_name(name);
  if (text_.find('\0') != std::string::npos) {
    throw UsageError(name_ + " is not UTF-8 text: it has NUL bytes, as UTF-16 does. Save it as UTF-8");
  }
  // Not every language ends a line at a lone CR, and a first comment would then hide the whole script.
  if (text_.find('\n') == std::string::npos) std::ranges::replace(text_, '\r', '\n');
}

std::vector<Step> Source::steps(const Languages& languages, const std::optional<std::string>& asked) const {
  const std::string ending = std::filesystem::path(name_).extension();
  if (means_markdown(ending)) return blocks(languages);
  std::optional<std::string> language = languages.for_source(name_, ending);
  if (!language && asked) {
    if (means_markdown(*asked)) return blocks(languages);
    language = languages.require(*asked);
  }
  if (!language) language = shebang_language(languages);
  if (!language) {
    throw UsageError("no ending or #! line tells the language of " + name_ + "; give --language, one of " +
                     join(languages.names(), ", ") + " and markdown");
  }
  return {checked({.name = name_, .language = *language, .code = text_})};
}

std::optional<std::string> Source::shebang_language(const Languages& languages) const {
  for (const std::string_view word : shebang_words(text_)) {
    if (auto language = languages.for_source(name_, base_name(word))) return language;
  }
  return std::nullopt;
}

std::vector<Step> Source::blocks(const Languages& languages) const {
  std::vector<Step> steps;
  for (FencedBlock& block : fenced_blocks(text_)) {
    if (std::ranges::find(block.tags, "norun", in_lower_case) != block.tags.end()) continue;
    const std::string place = name_ + ':' + std::to_string(block.line);
    const auto language = languages.for_source(place, block.tags.front());
    if (!language) continue;
    steps.push_back(
        checked({.name = place, .language = *language, .code = std::move(block.code), .first_line = block.line + 1}));
  }
  if (steps.empty()) complain(name_ + " has no block to run in " + join(languages.names(), ", "));
  return steps;
}

Step Source::checked(Step step) const {
  const std::string_view sound = std::string_view(step.code).substr(0, utf8_length(step.code));
  if (sound.size() == step.code.size()) return step;
  const auto line = step.first_line + std::ranges::count(sound, '\n');
  throw UsageError(name_ + ':' + std::to_string(line) + ": this line is not UTF-8. Save the file as UTF-8");
}

}  // namespace koine::cli

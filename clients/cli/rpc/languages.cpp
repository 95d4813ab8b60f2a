#include "clients/cli/rpc/languages.h"

#include <algorithm>
#include <array>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"
#include "clients/cli/rpc/client.h"

namespace koine::cli {
namespace {

/// "Python3.14" and ".PY" as "python" and "py".
std::string plain_word(std::string_view word) {
  if (word.starts_with('.')) word.remove_prefix(1);
  std::string plain = in_lower_case(word.substr(0, word.find_last_not_of("0123456789.") + 1));
  // The one interpreter that is not named after its language.
  return plain == "node" || plain == "nodejs" ? "javascript" : plain;
}

}  // namespace

Languages::Languages(Client& client) {
  const Json status = client.request("status", Json::object(), soon());
  for (const Json& engine : status.at("engines")) {
    Language& language = languages_.emplace_back();
    language.name = engine.at("name");
    language.words.push_back(plain_word(language.name));
    for (const char* const list : {"aliases", "file_endings"}) {
      for (const Json& word : engine.at(list)) language.words.push_back(plain_word(word.get<std::string>()));
    }
  }
}

std::optional<std::string> Languages::find(std::string_view word) const {
  const std::string plain = plain_word(word);
  for (const Language& language : languages_) {
    if (std::ranges::find(language.words, plain) != language.words.end()) return language.name;
  }
  return std::nullopt;
}

std::string Languages::require(std::string_view word) const {
  if (auto name = find(word)) return *name;
  throw UsageError(absence_of(word));
}

std::optional<std::string> Languages::for_source(const std::string& place, std::string_view word) const {
  constexpr std::array standard{"js", "javascript", "py", "python", "rb", "ruby"};
  std::optional<std::string> name = find(word);
  if (name || std::ranges::find(standard, plain_word(word)) == standard.end()) return name;
  throw UsageError(place + ": " + absence_of(word));
}

std::string Languages::absence_of(std::string_view word) const {
  return "the daemon has no language '" + std::string(word) + "'; it has " + join(names(), ", ");
}

std::vector<std::string> Languages::names() const {
  std::vector<std::string> names(languages_.size());
  std::ranges::transform(languages_, names.begin(), &Language::name);
  return names;
}

}  // namespace koine::cli

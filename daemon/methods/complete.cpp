#include <algorithm>
#include <cctype>
#include <set>

#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/session/request.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

bool is_word_letter(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x80 || std::isalnum(byte) != 0 || letter == '_' || letter == '$' || letter == '@';
}

std::string take_last_word(std::string_view& code) {
  const auto length =
      static_cast<std::size_t>(std::find_if_not(code.rbegin(), code.rend(), is_word_letter) - code.rbegin());
  std::string word(code.substr(code.size() - length));
  code.remove_suffix(length);
  return word;
}

bool take_member_operator(std::string_view& code) {
  for (const std::string_view sign : {"?.", "&.", ".", "::", "->"}) {
    if (code.ends_with(sign) && !code.ends_with("..")) {
      code.remove_suffix(sign.size());
      return true;
    }
  }
  return false;
}

/// Empty where what stands before a dot is no name: completing it would mean running it.
std::optional<std::vector<std::string>> take_path(std::string_view code) {
  std::vector<std::string> path;
  while (take_member_operator(code)) {
    path.insert(path.begin(), take_last_word(code));
    if (path.front().empty()) return std::nullopt;
  }
  return path;
}

std::vector<std::string> candidates(const Request& request, const std::vector<std::string>& path) {
  const auto own = scope_of(request);
  std::vector<std::string> names;
  try {
    names = own->completions(path);
  } catch (const Error& error) {
    // A getter that raises has no members to offer.
    if (error.is_stop()) throw;
  }
  if (!path.empty()) return names;
  for (const auto& scope : request.queue()->scripts()->scopes()) {
    if (scope != own) std::ranges::move(scope->definitions(), std::back_inserter(names));
  }
  return names;
}

Value complete(Request& request) {
  std::string_view code = request.params().string("code");
  const std::string prefix = take_last_word(code);
  std::set<std::string> matches;
  if (const auto path = take_path(code)) {
    for (std::string& name : candidates(request, *path)) {
      if (name.starts_with(prefix) && (!prefix.empty() || !name.starts_with('_'))) matches.insert(std::move(name));
    }
  }
  return Value::map({{"prefix", prefix}, {"matches", Value::list({matches.begin(), matches.end()})}});
}

}  // namespace

void add_complete_method(MethodTable& methods) {
  methods.add({.name = "complete",
               .summary = "Complete the name that ends some code. Nothing is called.",
               .lane = Lane::script,
               .params = with_script_params(
                   {language_param(), {"code", ParamType::string, "The text before the cursor.", true}}),
               .result = "{prefix, matches}: the word that ends the code, and what may replace it."},
              complete, for_own_sandboxes);
}

}  // namespace koine

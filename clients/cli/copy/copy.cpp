#include "clients/cli/copy/copy.h"

#include "clients/cli/base/failure.h"
#include "clients/cli/copy/transfer.h"

namespace koine::cli {
namespace {

struct Location {
  /// Nothing for this machine, and empty for the workspace of --workspace.
  std::optional<std::string> workspace;
  std::string path;
};

/// As for scp, a slash before the first colon makes a name local.
Location location_of(const std::string& word) {
  if (word.empty()) throw UsageError("a file's name is empty");
  const auto mark = word.find_first_of(":/");
  if (mark == std::string::npos || word[mark] == '/') return {std::nullopt, word};
  return {word.substr(0, mark), mark + 1 == word.size() ? "." : word.substr(mark + 1)};
}

}  // namespace

int copy(const Invocation& invocation) {
  const std::vector<std::string>& words = invocation.options.operands;
  const Location target = location_of(words.back());
  const std::optional<std::string> origin = location_of(words.front()).workspace;
  if (origin.has_value() == target.workspace.has_value()) {
    throw UsageError(
        "one side of a copy is WORKSPACE:PATH, and the other local; put ./ before a local name with a colon");
  }
  std::vector<std::string> sources;
  for (auto word = words.begin(); word + 1 != words.end(); ++word) {
    Location source = location_of(*word);
    if (source.workspace != origin) throw UsageError(*word + " is not on the same side as " + words.front());
    sources.push_back(std::move(source.path));
  }

  Invocation there = invocation;
  if (const std::string& name = origin ? *origin : *target.workspace; !name.empty()) {
    if (there.options.workspace.value_or(name) != name) throw UsageError("--workspace names another one than " + name);
    there.options.workspace = name;
  }
  Client client(there);
  Transfer transfer{client, deadline_for(there.options)};
  const bool into = sources.size() > 1 || target.path.ends_with('/') || base_name(target.path) == ".";
  (origin ? download : upload)(transfer, sources, target.path, into);
  return transfer.is_whole ? exit_status::success : exit_status::error;
}

}  // namespace koine::cli

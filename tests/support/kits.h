#pragma once

#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tests/support/client.h"

namespace koine::test {

/// A workspace in which every language that has a kit in tests/pairs/scripts has loaded it.
/// A new language joins the every-pair suite and the soak by adding `kit` with its file ending there.
class Kits {
 public:
  /// `common` is added to every request, to name a workspace, say. `name` is that of the files, less their ending.
  explicit Kits(Client& client, Json common = Json::object(), const std::string& name = "kit");

  [[nodiscard]] const std::vector<std::string>& languages() const { return languages_; }
  /// Every ordered pair of different languages.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> pairs() const;
  /// Whether the language's kit says that it has no such thing.
  [[nodiscard]] bool lacks(const std::string& language, const std::string& feature) const;
  /// What any of these languages lacks.
  [[nodiscard]] std::set<std::string> lacking(const std::vector<std::string>& route) const;

  /// From now on `function` gives those of another workspace's kits, by way of the registry.
  void take_functions_from(Kits& owners) { owners_ = &owners; }
  /// A handle to a function or class of a kit.
  Json function(const std::string& language, const std::string& name);
  /// The parameters of a `call` of a kit's function.
  [[nodiscard]] Json call(const std::string& language, const std::string& name,
                          const std::vector<Json>& arguments) const;
  /// The parameters of a `call` that takes `value` through these languages and back.
  Json relay(const std::vector<std::string>& route, const Json& value);
  std::vector<std::string> random_route(std::mt19937& random, std::size_t longest) const;

 private:
  Client& client_;
  Json common_;
  Kits* owners_ = nullptr;
  std::vector<std::string> languages_;
  std::map<std::string, std::set<std::string>> lacks_;
  std::map<std::pair<std::string, std::string>, Json> handles_;
};

/// A random value as the daemon would write it, with none of the `lacking` features in it.
Json random_value(std::mt19937& random, const std::set<std::string>& lacking, int depth = 3);

}  // namespace koine::test

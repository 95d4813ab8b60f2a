#pragma once

#include <doctest/doctest.h>

#include "tests/support/daemon.h"
#include "tests/support/kits.h"

namespace koine::test {

inline Daemon& shared_daemon() {
  static Daemon daemon;
  return daemon;
}

/// Empty for the common process. With "isolated" all languages are in one process of their own, and with "apart" the
/// owners are in a second one.
inline std::string_view place() {
  const char* const given = std::getenv("KOINE_TEST_PLACE");
  return given != nullptr ? given : "";
}

inline Json new_workspace(Client& client) {
  return place().empty() ? Json::object() : Json{{"workspace", client.ask("workspace.open")["workspace"]}};
}

/// Each test ends with a leak check: once its workspace has gone, so have all proxies and handles.
struct Pairs {
  explicit Pairs(const std::string& kit = "kit") : kits(client, new_workspace(client), kit) {
    if (place() == "apart") kits.take_functions_from(owners.emplace(client, new_workspace(client), kit));
  }
  Pairs(const Pairs&) = delete;
  ~Pairs() {
    client.hang_up();
    Json status;
    const auto nothing_is_left = [&] {
      Client other = shared_daemon().connect();
      other.run("python", "koine.collect()");
      status = other.ask("status");
      return status["proxies"] <= proxies_at_rest() && status["handles"] == 0;
    };
    CHECK_MESSAGE(eventually(nothing_is_left), status.dump());
  }

  /// Those of `koine` and `shared`, which every engine keeps.
  static int proxies_at_rest() {
    static const int count = [] {
      Daemon fresh;
      Client other = fresh.connect();
      const Kits loaded(other);
      for (const std::string& language : loaded.languages()) other.ask("call", loaded.call(language, "make_list", {}));
      other.run("python", "koine.collect()");
      return other.ask("status")["proxies"].get<int>();
    }();
    return count;
  }

  /// Calls the reader's function with the owner's functions, for every pair.
  void expect(const std::string& use, const std::vector<std::string>& owned, const char* result,
              const std::string& feature = "") {
    for (const auto& [owner, reader] : kits.pairs()) {
      if (kits.lacks(owner, feature) || kits.lacks(reader, "using " + feature)) continue;
      INFO(use, ": ", reader, " uses ", owner);
      std::vector<Json> arguments;
      arguments.reserve(owned.size());
      for (const std::string& name : owned) arguments.push_back(kits.function(owner, name));
      const Json reply = client.reply(client.send("call", kits.call(reader, use, arguments)));
      CHECK(exactly(reply.value("result", reply)) == exactly(result));
    }
  }

  /// The reader's `apply` on a function of the owner's.
  Json through(const std::string& reader, const std::string& owner, const std::string& name, const Json& argument) {
    return kits.call(reader, "apply", {kits.function(owner, name), argument});
  }

  Client client = shared_daemon().connect();
  Kits kits;
  std::optional<Kits> owners;
};

}  // namespace koine::test

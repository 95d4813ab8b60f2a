// Makes a test case of each scenario file and of each page of the manual.
#include <doctest/doctest.h>

#include <csignal>
#include <map>
#include <set>

#include "tests/runner/script.h"
#include "tests/support/ending.h"

namespace koine::test {
namespace {

namespace fs = std::filesystem;

/// `found`, less the members that `expected` does not have, at any depth.
Json without_additions(Json found, const Json& expected) {
  if (found.is_array() && expected.is_array() && found.size() == expected.size()) {
    for (std::size_t i = 0; i < found.size(); ++i) found[i] = without_additions(found[i], expected[i]);
  }
  if (!found.is_object() || !expected.is_object()) return found;
  Json kept = Json::object();
  for (const auto& [name, member] : expected.items()) {
    if (found.contains(name)) kept[name] = without_additions(found[name], member);
  }
  return kept;
}

/// What is wrong with the reply, or nothing.
std::string fault_in(const Json& reply, const Step& step) {
  if (step.error_code) {
    const bool fits = reply.contains("error") && reply["error"]["code"] == *step.error_code &&
                      reply["error"].dump().find(step.error_text) != std::string::npos;
    return fits ? "" : "expected error " + std::to_string(*step.error_code) + " " + step.error_text;
  }
  if (!reply.contains("result")) return "expected a result";
  if (!step.result) return "";
  const Json expected = Json::parse(*step.result);
  // `./dev check-release` plays the files of an earlier release, whose results may have grown since.
  const bool may_have_grown = std::getenv("KOINE_TEST_ADDED_MEMBERS") != nullptr;
  const Json found = may_have_grown ? without_additions(reply["result"], expected) : reply["result"];
  return exactly(found) == exactly(expected) ? "" : "expected " + *step.result;
}

bool plays_isolated() { return std::getenv("KOINE_TEST_PLACE") != nullptr; }

/// An isolated workspace that stands in for a connection's own.
class StandIn {
 public:
  explicit StandIn(Client& client) : name_(client.ask("workspace.open")["workspace"]) {
    const Json description = client.ask("rpc.discover");
    for (const Json& method : description["methods"]) {
      for (const Json& param : method["params"]) {
        if (param.value("summary", "").ends_with("the connection's own."))
          methods_.insert(method["name"].get<std::string>());
      }
    }
  }

  [[nodiscard]] std::string params_of(const std::string& method, std::string text) const {
    const Json params = Json::parse(text, nullptr, false);
    if (!methods_.contains(method) || !text.starts_with('{') || params.contains("workspace")) return text;
    return text.insert(1, R"("workspace":)" + name_.dump() + (params == Json::object() ? "" : ","));
  }

 private:
  Json name_;
  std::set<std::string> methods_;
};

void play(Client& client, const std::optional<StandIn>& stand_in, const Step& step, const std::string& file) {
  Json params = step.params;
  if (params.contains("language")) {
    params["code"] = step.text;
    if (!step.result && !step.error_code && !params.contains("as")) params["as"] = "none";
  }
  // Parameters go as they were written, so that a scenario can send what this JSON library would change.
  std::string text = params.empty() && !step.text.empty() ? step.text : params.dump();
  if (stand_in) text = stand_in->params_of(step.method, text);
  std::string request =
      R"({"jsonrpc":"2.0","id":0,"method":)" + Json(step.method).dump() + R"(,"params":)" + text + "}";
  std::ranges::replace(request, '\n', ' ');
  client.channel().write(request);
  const Json reply = client.reply(0);
  const std::string fault = fault_in(reply, step);
  CHECK_MESSAGE(fault.empty(), file, ":", step.line, ": ", fault, "\n  got ", reply.dump().substr(0, 1500));
}

std::map<std::string, fs::path>& files() {
  static std::map<std::string, fs::path> by_test_name;
  return by_test_name;
}

/// Plays a case on the daemon that a file's cases share, and stops it after the last. Gives what went wrong with the
/// daemon or the connection, if anything did. Only then does the next case get a new daemon.
std::string play(std::optional<Daemon>& daemon, const Script& script, const Case& scenario, const std::string& file) {
  if (!daemon) daemon.emplace(script.flags);
  try {
    if (!daemon->process().running()) throw std::runtime_error("the daemon died before this case");
    Client client = daemon->connect();
    if (!plays_isolated() || !scenario.is_common_only) {
      const auto stand_in = plays_isolated() ? std::optional(StandIn(client)) : std::nullopt;
      for (const Step& step : scenario.steps) play(client, stand_in, step, file);
    }
    client.hang_up();
    if (&scenario == &script.cases.back()) stop_cleanly(*daemon);
    return "";
  } catch (const std::exception& error) {
    const std::string words = last_words(*daemon);
    daemon.reset();
    return error.what() + ("\n" + words);
  }
}

void play_current_file() {
  const fs::path& file = files().at(doctest::getContextOptions()->currentTest->m_name);
  const Script script = file.extension() == ".md" ? read_examples(file) : read_scenarios(file);
  // doctest enters this function once for each case.
  static fs::path served;
  static std::optional<Daemon> daemon;
  if (std::exchange(served, file) != file) daemon.reset();
  REQUIRE(!script.cases.empty());
  for (const Case& scenario : script.cases) {
    SUBCASE(scenario.title.c_str()) {
      const std::string trouble = play(daemon, script, scenario, file.filename());
      CHECK_MESSAGE(trouble.empty(), trouble);
    }
  }
}

void register_folder(const fs::path& folder, const std::string& ending, const std::string& prefix) {
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(project_folder() / folder, missing)) {
    if (entry.path().extension() != ending) continue;
    const std::string& name = files().emplace(prefix + entry.path().stem().string(), entry.path()).first->first;
    doctest::detail::regTest(doctest::detail::TestCase(play_current_file, __FILE__, __LINE__,
                                                       doctest_detail_test_suite_ns::getCurrentTestSuite()) *
                             name.c_str());
  }
}

[[maybe_unused]] const bool registered =
    (register_folder("tests/scenarios", ".txt", ""), register_folder("tests/libraries", ".txt", "libraries/"),
     register_folder("docs", ".md", "docs/"), true);

TEST_CASE("the runner can overlook added members, and nothing else") {
  const auto fits = [](const char* found) {
    const char* const expected = R"({"rows": [{"a": 1}], "b": null})";
    return exactly(without_additions(Json::parse(found), Json::parse(expected))) == exactly(expected);
  };
  CHECK(fits(R"({"rows": [{"a": 1, "new": 2}], "b": null, "new": 3})"));
  CHECK(!fits(R"({"rows": [{"a": 1}]})"));
  CHECK(!fits(R"({"rows": [{"a": 1.0}], "b": null})"));
  CHECK(!fits(R"({"rows": [{"a": 1}, {"a": 1}], "b": null})"));
  CHECK(!fits(R"({"rows": [{"a": 1}], "b": {}})"));
}

TEST_CASE("the runner fails a file whose daemon dies between two cases or at its end") {
  const Step doom{.params = {{"language", "python"}},
                  .text = "import atexit, ctypes; atexit.register(ctypes.CDLL(None)._exit, 9)"};
  const Script script{.flags = {"--engines", "python"}, .cases = {{}, {}, {.steps = {doom}}}};
  std::optional<Daemon> daemon;
  REQUIRE(play(daemon, script, script.cases[0], "") == "");
  daemon.value().process().signal(SIGKILL);
  daemon.value().process().wait();
  CHECK(doctest::Contains("ended with status 137") == play(daemon, script, script.cases[1], "").c_str());
  CHECK(doctest::Contains("ended with status 9") == play(daemon, script, script.cases[2], "").c_str());
}

}  // namespace
}  // namespace koine::test

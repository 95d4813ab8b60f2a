// Makes a test case of each scenario file and of each page of the manual.
#include <doctest/doctest.h>

#include <map>

#include "tests/runner/script.h"
#include "tests/support/daemon.h"

namespace koine::test {
namespace {

namespace fs = std::filesystem;

/// What is wrong with the reply, or nothing.
std::string fault_in(const Json& reply, const Step& step) {
  if (step.error_code) {
    const bool fits = reply.contains("error") && reply["error"]["code"] == *step.error_code &&
                      reply["error"].dump().find(step.error_text) != std::string::npos;
    return fits ? "" : "expected error " + std::to_string(*step.error_code) + " " + step.error_text;
  }
  if (!reply.contains("result")) return "expected a result";
  return !step.result || exactly(reply["result"]) == exactly(step.result->c_str()) ? "" : "expected " + *step.result;
}

void play(Client& client, const Step& step, const std::string& file) {
  Json params = step.params;
  if (params.contains("language")) {
    params["code"] = step.text;
    if (!step.result && !step.error_code && !params.contains("as")) params["as"] = "none";
  }
  // Parameters go as they were written, so that a scenario can send what this JSON library would change.
  const std::string text = params.empty() && !step.text.empty() ? step.text : params.dump();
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

void play_current_file() {
  const fs::path& file = files().at(doctest::getContextOptions()->currentTest->m_name);
  const Script script = file.extension() == ".md" ? read_examples(file) : read_scenarios(file);
  // doctest enters this function once for each case, and they all share the file's daemon.
  static fs::path served;
  static std::optional<Daemon> daemon;
  if (std::exchange(served, file) != file || !daemon->process().running()) daemon.emplace(script.flags);
  REQUIRE(!script.cases.empty());
  for (const Case& scenario : script.cases) {
    SUBCASE(scenario.title.c_str()) {
      try {
        Client client = daemon->connect();
        for (const Step& step : scenario.steps) play(client, step, file.filename());
      } catch (const std::exception& error) {
        const std::string log = daemon->log();
        daemon.emplace(script.flags);
        FAIL_CHECK(std::string(error.what()), "\nthe daemon's log ends:\n",
                   log.substr(log.size() - std::min<std::size_t>(log.size(), 3000)));
      }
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
    (register_folder("tests/scenarios", ".txt", ""), register_folder("docs", ".md", "docs/"), true);

}  // namespace
}  // namespace koine::test

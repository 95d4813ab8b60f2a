#include "tests/runner/script.h"

#include <cmark-gfm.h>

#include <sstream>

#include "tests/support/process.h"

namespace koine::test {
namespace {

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

Step read_step(const std::string& line, int number) {
  const auto close = (line + ' ').find("] ");
  const auto words = words_of(line.substr(1, close - 1));
  Step step{.line = number, .text = line.substr(std::min(close + 2, line.size()))};
  if (words.at(0) == "send") {
    step.method = words.at(1);
    return step;
  }
  step.params["language"] = words[0];
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const auto equals = word->find('=');
    step.params[word->substr(0, equals)] = Json::parse(word->substr(equals + 1));
  }
  return step;
}

void read_line(Script& script, const std::string& line, int number) {
  const auto last_step = [&]() -> Step& {
    if (script.cases.empty() || script.cases.back().steps.empty()) throw std::runtime_error("no step comes before it");
    return script.cases.back().steps.back();
  };
  if (line.empty() || line.starts_with('#')) return;
  if (line.starts_with("@flags ")) {
    for (std::string flag : words_of(line.substr(7))) {
      if (const auto at = flag.find("{root}"); at != std::string::npos) flag.replace(at, 6, project_folder());
      script.flags.push_back(flag);
    }
  } else if (line.starts_with("--- ")) {
    script.cases.push_back({.title = line.substr(4)});
  } else if (line == "@common" && !script.cases.empty()) {
    script.cases.back().is_common_only = true;
  } else if (line.starts_with('[') && !script.cases.empty()) {
    script.cases.back().steps.push_back(read_step(line, number));
  } else if (line.starts_with("  |")) {
    last_step().text += '\n' + line.substr(std::min<std::size_t>(4, line.size()));
  } else if (line.starts_with("-> ")) {
    last_step().result = line.substr(3);
  } else if (line.starts_with("-x ")) {
    std::size_t digits = 0;
    last_step().error_code = std::stoi(line.substr(3), &digits);
    last_step().error_text = line.substr(std::min(digits + 4, line.size()));
  } else {
    throw std::runtime_error("it is no part of a scenario");
  }
}

}  // namespace

Script read_scenarios(const std::filesystem::path& file) {
  Script script;
  std::istringstream lines(read_file(file));
  int number = 0;
  try {
    for (std::string line; std::getline(lines, line);) read_line(script, line, ++number);
  } catch (const std::exception& error) {
    throw std::runtime_error(file.string() + ":" + std::to_string(number) + ": " + error.what());
  }
  return script;
}

Script read_examples(const std::filesystem::path& page) {
  const std::string text = read_file(page);
  const std::unique_ptr<cmark_node, decltype(&cmark_node_free)> document(
      cmark_parse_document(text.data(), text.size(), CMARK_OPT_DEFAULT), cmark_node_free);
  Case examples{.title = "its examples"};
  for (cmark_node* node = cmark_node_first_child(document.get()); node != nullptr; node = cmark_node_next(node)) {
    if (cmark_node_get_type(node) != CMARK_NODE_CODE_BLOCK) continue;
    const std::string tag = cmark_node_get_fence_info(node);
    if (tag == "js" || tag == "python" || tag == "ruby" || tag == "php") {
      examples.steps.push_back({.line = cmark_node_get_start_line(node),
                                .params = {{"language", tag}},
                                .text = cmark_node_get_literal(node)});
    } else if (tag == "result" && !examples.steps.empty()) {
      examples.steps.back().result = cmark_node_get_literal(node);
    }
  }
  return {.cases = {examples}};
}

}  // namespace koine::test

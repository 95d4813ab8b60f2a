#include "clients/cli/run/junit.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <format>
#include <span>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"

namespace koine::cli {
namespace {

using Verdict = Outcome::Verdict;

/// As XML text or an attribute's value, with U+FFFD for what XML cannot hold.
std::string escaped(std::string_view text) {
  constexpr std::string_view replacement = "\uFFFD";
  constexpr std::string_view markup = "<>&\"\t\n\r";
  std::string xml;
  while (!text.empty()) {
    const char byte = text.front();
    const bool is_noncharacter = text.starts_with("\uFFFE") || text.starts_with("\uFFFF");
    if (markup.find(byte) != std::string_view::npos) {
      xml += "&#" + std::to_string(byte) + ';';
    } else if (is_noncharacter || static_cast<unsigned char>(byte) < ' ') {
      xml += replacement;
    } else {
      xml += byte;
    }
    text.remove_prefix(is_noncharacter ? replacement.size() : 1);
  }
  for (std::size_t sound = 0; (sound = utf8_length(xml)) < xml.size();) xml.replace(sound, 1, replacement);
  return xml;
}

std::string attribute(const std::string& name, std::string_view value) {
  return ' ' + name + "=\"" + escaped(value) + '"';
}

std::string element(const std::string& name, const std::string& attributes, std::string_view text) {
  return "      <" + name + attributes + '>' + escaped(text) + "</" + name + ">\n";
}

/// Some releases of the schema allow only three decimals.
std::string time_taken(double seconds) { return attribute("time", std::format("{:.3f}", seconds)); }

std::string count(std::span<const Outcome> outcomes, Verdict verdict) {
  return std::to_string(std::ranges::count(outcomes, verdict, &Outcome::verdict));
}

std::string totals(std::span<const Outcome> outcomes) {
  double seconds = 0;
  for (const Outcome& outcome : outcomes) seconds += outcome.time.count();
  return attribute("tests", std::to_string(outcomes.size())) + attribute("failures", count(outcomes, Verdict::failed)) +
         attribute("errors", "0") + time_taken(seconds);
}

std::string test_case(const Outcome& outcome) {
  std::string xml = "    <testcase" + attribute("name", outcome.name) + attribute("classname", outcome.file) +
                    time_taken(outcome.time.count()) + ">\n";
  if (outcome.verdict == Verdict::skipped) xml += "      <skipped/>\n";
  if (outcome.verdict == Verdict::failed) {
    xml += element("failure", attribute("type", outcome.type) + attribute("message", outcome.message), outcome.trace);
  }
  if (!outcome.standard_output.empty()) xml += element("system-out", "", outcome.standard_output);
  if (!outcome.standard_error.empty()) xml += element("system-err", "", outcome.standard_error);
  return xml + "    </testcase>\n";
}

/// `--junit checks/*` would otherwise cost the user their first check.
void refuse_to_overwrite_other_files(const std::string& name) {
  if (!is_file(name) || in_lower_case(name).ends_with(".xml")) return;
  const std::string text = read_input(name);
  if (!text.empty() && !text.starts_with("<?xml"))
    throw UsageError("--junit would overwrite " + name + ", which is no report");
}

Descriptor create(const std::string& name) {
  refuse_to_overwrite_other_files(name);
  std::error_code shown_by_open;
  std::filesystem::create_directories(std::filesystem::path(name).parent_path(), shown_by_open);
  auto file = Descriptor::adopt(open(name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file.is_open()) throw UsageError(with_cause("cannot write " + name, errno));
  return file;
}

}  // namespace

JunitReport::JunitReport(const std::string& name) : file_(create(name)) {}

void JunitReport::write(const std::vector<Outcome>& outcomes) const {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites" + totals(outcomes) + ">\n";
  for (auto first = outcomes.begin(); first != outcomes.end();) {
    const auto end = std::find_if(first, outcomes.end(), [&](const Outcome& next) { return next.file != first->file; });
    xml += "  <testsuite" + attribute("name", first->file) + attribute("file", first->file) + totals({first, end}) +
           attribute("skipped", count({first, end}, Verdict::skipped)) + ">\n";
    for (; first != end; ++first) xml += test_case(*first);
    xml += "  </testsuite>\n";
  }
  write_text(file_.get(), xml + "</testsuites>\n");
}

}  // namespace koine::cli

#include "daemon/isolation/template_output.h"

#include <algorithm>
#include <utility>

#include "kobject/log.h"
#include "kobject/text.h"
#include "worker/control/output_tail.h"

namespace koine {
namespace {

constexpr std::size_t most_held_bytes = std::size_t{64} << 10U;

}  // namespace

bool TemplateOutput::read() {
  const bool is_open = control::read_pipe(pipe_.get(), text_);
  if (!is_held_) log_lines(!is_open || text_.size() > most_held_bytes);
  if (text_.size() > most_held_bytes) text_.erase(0, text_.size() - most_held_bytes);
  return is_open;
}

void TemplateOutput::release() {
  is_held_ = false;
  read();
  log_lines(true);
}

std::string TemplateOutput::take_tail() {
  read();
  return control::tail_of(std::exchange(text_, {}));
}

void TemplateOutput::log_lines(bool with_unfinished) {
  std::string_view rest = text_;
  while (!rest.empty() && (with_unfinished || rest.find('\n') != std::string_view::npos)) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (!line.empty()) log(LogLevel::info, "template " + name_ + ": " + scrub_utf8(line));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  text_.erase(0, text_.size() - rest.size());
}

}  // namespace koine

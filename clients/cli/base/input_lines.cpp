#include "clients/cli/base/input_lines.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/waiting.h"

namespace koine::cli {

void InputLines::fill() {
  constexpr std::size_t longest_line_mib = 64;
  if (is_ready()) return;
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t held = buffer_.size();
  if (held > longest_line_mib << 20U) {
    buffer_.clear();
    throw UsageError("a line of standard input is past the limit of " + std::to_string(longest_line_mib) + " MiB");
  }
  buffer_.resize(held + read_size_);
  const ssize_t count = read(STDIN_FILENO, &buffer_[held], read_size_);
  has_ended_ = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
  buffer_.resize(held + std::max<ssize_t>(count, 0));
  line_end_ = buffer_.find('\n', held);
}

std::optional<std::string> InputLines::take() {
  std::optional<std::string> line = take_exactly();
  if (line && line->ends_with('\n')) line->pop_back();
  return line;
}

std::optional<std::string> InputLines::take_exactly() {
  while (!is_ready()) {
    wait_for(STDIN_FILENO, POLLIN, never);
    fill();
  }
  if (line_end_ == std::string::npos) {
    has_ended_ = false;
    std::string rest = std::exchange(buffer_, {}).substr(std::exchange(start_, 0));
    return rest.empty() ? std::nullopt : std::optional(std::move(rest));
  }
  std::string line = buffer_.substr(start_, line_end_ + 1 - start_);
  start_ = line_end_ + 1;
  line_end_ = buffer_.find('\n', start_);
  return line;
}

void InputLines::put_back(const std::string& line) {
  buffer_.insert(start_, line + '\n');
  line_end_ = start_ + line.size();
}

InputLines& input_lines() {
  static InputLines lines;
  return lines;
}

HiddenTyping::HiddenTyping() {
  termios modes{};
  if (tcgetattr(STDIN_FILENO, &modes) != 0) return;
  earlier_ = modes;
  modes.c_lflag = (modes.c_lflag & ~ECHO) | ECHONL;
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

HiddenTyping::~HiddenTyping() {
  if (earlier_) tcsetattr(STDIN_FILENO, TCSANOW, &*earlier_);
}

}  // namespace koine::cli

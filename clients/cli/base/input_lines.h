#pragma once

#include <termios.h>

#include <cstddef>
#include <optional>
#include <string>

namespace koine::cli {

/// Standard input, a line at a time. What cannot be read has ended, and a terminal goes on after its end.
class InputLines {
 public:
  /// From now on it takes no more from standard input than it gives, since another reader follows.
  void stop_reading_ahead() { read_size_ = 1; }

  /// Whether `take` would not wait.
  [[nodiscard]] bool is_ready() const { return has_ended_ || line_end_ != std::string::npos; }
  /// Reads once, which waits unless the descriptor is readable. Throws UsageError for a line past the limit.
  void fill();
  /// A line with no newline, or nothing at the end. Throws Interrupted or UsageError.
  std::optional<std::string> take();
  /// The same with its newline, which the last one may lack.
  std::optional<std::string> take_exactly();
  void put_back(const std::string& line);

 private:
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t line_end_ = std::string::npos;
  std::size_t read_size_ = 65536;
  bool has_ended_ = false;
};

/// One for the process, so that what one reader took ahead is there for the next.
InputLines& input_lines();

/// While it lives, a terminal on standard input shows nothing of a line but its end.
class HiddenTyping {
 public:
  HiddenTyping();
  HiddenTyping(const HiddenTyping&) = delete;
  ~HiddenTyping();

 private:
  std::optional<termios> earlier_;
};

}  // namespace koine::cli

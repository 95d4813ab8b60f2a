#include "clients/cli/rpc/prompts.h"

#include <unistd.h>

namespace koine::cli {
namespace {

/// Breaks off a wait for the daemon, as an answer may not be sent from inside a read.
struct LineIsReady {};

class InputWatch {
 public:
  InputWatch() {
    serve_meanwhile(STDIN_FILENO, [] {
      input_lines().fill();
      if (input_lines().is_ready()) throw LineIsReady{};
    });
  }
  InputWatch(const InputWatch&) = delete;
  ~InputWatch() { serve_meanwhile(-1, nullptr); }
};

}  // namespace

std::optional<std::string> Prompts::receive(Deadline deadline) {
  while (!open_.empty()) {
    if (!std::exchange(is_shown_, true)) show_first();
    if (input_lines().is_ready()) {
      answer_first(deadline);
      continue;
    }
    try {
      const InputWatch watch;
      return channel_.receive(deadline);
    } catch (const LineIsReady&) {
      answer_first(deadline);
    }
  }
  return channel_.receive(deadline);
}

void Prompts::show_first() {
  const Json& params = open_.front().at("params");
  const bool is_password = params.value("password", false);
  if (is_password) hidden_.emplace();
  show_(is_password ? "stderr" : "stdout", params.value("prompt", ""));
}

void Prompts::answer_first(Deadline deadline) {
  const std::optional<std::string> line = input_lines().take_exactly();
  // The daemon would end a string with a newline.
  const auto as_result = line && line->ends_with('\n') ? text_or_bytes : tagged_bytes;
  const Json answer{{"jsonrpc", "2.0"}, {"id", open_.front().at("id")}, {"result", line ? as_result(*line) : Json()}};
  hidden_.reset();
  is_shown_ = false;
  open_.pop_front();
  const WholeMessage whole;
  channel_.send(serialize(answer), deadline);
}

}  // namespace koine::cli

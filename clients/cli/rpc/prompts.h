#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "clients/cli/base/input_lines.h"
#include "clients/cli/link/channel.h"
#include "clients/cli/rpc/values.h"

namespace koine::cli {

/// Answers the daemon's `input` requests from standard input, in turn. Those that are open at its end are void.
class Prompts {
 public:
  using Show = std::function<void(const std::string& stream, const std::string& text)>;

  Prompts(Channel& channel, Show show) : channel_(channel), show_(std::move(show)) {}

  void add(Json request) { open_.push_back(std::move(request)); }
  /// As the channel's own. Prompts are answered meanwhile, so a reply or a hang-up is seen while nobody types.
  std::optional<std::string> receive(Deadline deadline);

 private:
  void show_first();
  void answer_first(Deadline deadline);

  Channel& channel_;
  Show show_;
  std::deque<Json> open_;
  bool is_shown_ = false;
  std::optional<HiddenTyping> hidden_;
};

}  // namespace koine::cli

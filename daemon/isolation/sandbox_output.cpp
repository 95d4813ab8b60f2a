#include "daemon/isolation/sandbox_output.h"

#include <algorithm>

#include "daemon/isolation/isolated_workspace.h"
#include "kobject/log.h"
#include "kobject/text.h"

namespace koine {
namespace {

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t cost_of_a_piece = 256;
constexpr std::size_t longest_logged_piece = 16 * kibibyte;

/// Null outside a sandbox.
std::shared_ptr<SandboxOutput> current_sandbox_output() {
  const auto workspace = std::dynamic_pointer_cast<IsolatedWorkspace>(LocalWorkspace::current());
  return workspace && workspace->is_sandbox() ? std::shared_ptr<SandboxOutput>(workspace, &workspace->output())
                                              : nullptr;
}

}  // namespace

SandboxOutput::Allowance::Allowance(std::size_t most_bytes, std::size_t bytes_a_second)
    : most_(static_cast<double>(most_bytes)), rate_(static_cast<double>(bytes_a_second)) {}

bool SandboxOutput::Allowance::take(std::size_t bytes) {
  const auto cost = static_cast<double>(bytes + cost_of_a_piece);
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  const std::chrono::duration<double> passed = now - std::exchange(counted_at_, now);
  left_ = std::min(most_, left_ + (rate_ * passed.count()));
  if (cost > left_) return false;
  left_ -= cost;
  return true;
}

void SandboxOutput::Allowance::fill() {
  const std::lock_guard lock(mutex_);
  left_ = most_;
}

SandboxOutput::SandboxOutput(std::size_t most_bytes)
    : printing_(most_bytes, 64 * kibibyte), logging_(256 * kibibyte, 4 * kibibyte) {}

std::optional<std::string> SandboxOutput::for_log(std::string_view text) {
  text = text.substr(0, longest_logged_piece);
  if (logging_.take(text.size())) return scrub_utf8(text);
  const auto now = Clock::now();
  if (now < quiet_until_.load()) return std::nullopt;
  quiet_until_ = now + std::chrono::minutes(1);
  return "lines of this sandbox are being dropped, since it logs too much";
}

void limit_logging_of_sandboxes() {
  LogSinks& sinks = log_sinks();
  sinks.message = [plain = sinks.message](LogLevel level, std::string_view text) {
    const auto output = current_sandbox_output();
    if (!output) return plain(level, text);
    if (const auto line = output->for_log(text)) plain(std::min(level, LogLevel::error), "in a sandbox: " + *line);
  };
  sinks.output = [plain = sinks.output](Stream stream, std::string_view text) {
    const auto output = current_sandbox_output();
    if (!output) return plain(stream, text);
    if (const auto line = output->for_log(text)) plain(stream, *line);
  };
}

}  // namespace koine

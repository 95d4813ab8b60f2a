#include "daemon/isolation/stray_output.h"

namespace koine {

bool StrayOutput::keep(Stream stream, std::string_view text) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  const std::lock_guard lock(mutex_);
  if (bytes_ + text.size() > most_bytes) return false;
  if (pieces_.empty() || pieces_.back().first != stream) {
    pieces_.emplace_back(stream, "");
    bytes_ += sizeof pieces_.back();
  }
  pieces_.back().second.append(text);
  bytes_ += text.size();
  return true;
}

void StrayOutput::pass_on() {
  const std::lock_guard passing(passing_);
  std::unique_lock lock(mutex_);
  if (std::exchange(bytes_, 0) == 0) return;
  const auto pieces = std::exchange(pieces_, {});
  lock.unlock();
  for (const auto& [stream, text] : pieces) write_output(stream, text);
}

}  // namespace koine

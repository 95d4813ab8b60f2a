#include "worker/control/output_tail.h"

#include <unistd.h>

#include <cerrno>

#include "kobject/text.h"

namespace koine::control {

bool read_pipe(int pipe, std::string& text) {
  std::string part(std::size_t{64} << 10U, '\0');
  const ssize_t size = read(pipe, part.data(), part.size());
  if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
  text.append(part, 0, static_cast<std::size_t>(size));
  return true;
}

std::string tail_of(std::string_view text) {
  constexpr std::size_t most_bytes = 4096;
  while (text.ends_with('\n')) text.remove_suffix(1);
  if (text.size() > most_bytes) {
    text.remove_prefix(text.size() - most_bytes);
    if (const auto line_end = text.find('\n'); line_end != std::string_view::npos) text.remove_prefix(line_end + 1);
  }
  return scrub_utf8(text);
}

}  // namespace koine::control

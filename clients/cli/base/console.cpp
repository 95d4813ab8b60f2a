#include "clients/cli/base/console.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/file_reader.h"
#include "clients/cli/base/waiting.h"

namespace koine::cli {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t input_limit = 256 * mebibyte;

}  // namespace

std::vector<int> occupy_standard_descriptors() {
  std::vector<int> closed;
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) closed.push_back(open("/dev/null", O_RDWR));
  }
  return closed;
}

void write_text(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EPIPE) {
      throw Failure(exit_status::signal_base + SIGPIPE, "");
    } else if (errno != EINTR && errno != EAGAIN) {
      throw Failure(exit_status::error, with_cause("cannot write the output", errno));
    }
    if (!text.empty()) wait_for(descriptor, POLLOUT, never);
  }
}

void tell(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void complain(std::string_view message) { tell(styled(Style::error, "koine:") + ' ' + std::string(message) + '\n'); }

std::string styled(Style style, std::string_view text) {
  if (isatty(STDERR_FILENO) == 0 || !environment("NO_COLOR").empty() || environment("TERM") == "dumb") {
    return std::string(text);
  }
  constexpr std::array codes{"\x1b[1;31m", "\x1b[2m"};
  return codes.at(static_cast<std::size_t>(style)) + std::string(text) + "\x1b[0m";
}

bool is_file(const std::string& name) {
  struct stat details{};
  return stat(name.c_str(), &details) == 0 && S_ISREG(details.st_mode);
}

std::string read_input(const std::string& name) {
  const FileReader file(name);
  std::string text = file.read_part(input_limit + 1);
  if (text.size() <= input_limit) return text;
  throw UsageError(file.shown_name() + " is past the limit of " + std::to_string(input_limit / mebibyte) + " MiB");
}

mode_t own_umask() {
  const mode_t mask = umask(0);
  umask(mask);
  return mask;
}

std::string_view environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace koine::cli

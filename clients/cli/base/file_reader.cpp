#include "clients/cli/base/file_reader.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/waiting.h"

namespace koine::cli {

FileReader::FileReader(const std::string& name)
    : shown_name_(name == "-" ? "standard input" : name),
      file_(Descriptor::adopt(name == "-" ? dup(STDIN_FILENO) : open(name.c_str(), O_RDONLY))) {
  if (!file_.is_open()) throw UsageError(with_cause("cannot read " + shown_name_, errno));
}

std::string FileReader::read_part(std::size_t size) const {
  std::string part;
  std::array<char, 65536> chunk;
  while (part.size() < size) {
    wait_for(file_.get(), POLLIN, never);
    const ssize_t count = read(file_.get(), chunk.data(), std::min(chunk.size(), size - part.size()));
    if (count == 0) break;
    if (count > 0) {
      part.append(chunk.data(), count);
    } else if (errno != EINTR && errno != EAGAIN) {
      throw UsageError(with_cause("cannot read " + shown_name_, errno));
    }
  }
  return part;
}

}  // namespace koine::cli

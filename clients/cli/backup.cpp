// The commands that copy a daemon's state into a file, and back.

#include <fcntl.h>
#include <sys/stat.h>

#include "clients/cli/base/descriptor.h"
#include "clients/cli/base/failure.h"
#include "clients/cli/base/file_reader.h"
#include "clients/cli/base/replacement.h"
#include "clients/cli/commands.h"
#include "clients/cli/rpc/client.h"

namespace koine::cli {
namespace {

/// A daemon whose own file were replaced would go on writing to one that has no name.
void check_replaceable(const std::string& name) {
  struct stat facts{};
  if (stat(name.c_str(), &facts) != 0) return;
  if (!S_ISREG(facts.st_mode)) throw Failure(exit_status::error, name + " is not a regular file");
  const auto file = Descriptor::adopt(open(name.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock holder{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(file.get(), F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK) {
    throw Failure(exit_status::error, name + " is in use by another process");
  }
}

}  // namespace

int backup(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::string& name = options.operands.front();
  check_replaceable(name);
  Client client(invocation);
  const Deadline deadline = deadline_for(options);
  const Replacement copy(name);
  Json next;
  do {
    const Json part = client.request("state.backup", {{"next", next}, {"timeout_ms", 0}}, deadline);
    copy.append(bytes_in(part.at("data")));
    next = part.at("next");
  } while (!next.is_null());
  copy.complete_durably();
  return exit_status::success;
}

int restore(const Invocation& invocation) {
  constexpr std::size_t part_bytes = std::size_t{192} << 10U;
  const Options& options = invocation.options;
  const FileReader file(options.operands.front());
  Client client(invocation);
  const Deadline deadline = deadline_for(options);
  Json answer;
  for (bool more = true; more;) {
    const std::string part = file.read_part(part_bytes);
    more = part.size() == part_bytes;
    const Json params{{"data", tagged_bytes(part)}, {"more", more}, {"next", member(answer, "next")}};
    answer = client.request_in_workspace("state.restore", params, deadline);
  }
  if (options.json) print_line(serialize(answer));
  return exit_status::success;
}

}  // namespace koine::cli

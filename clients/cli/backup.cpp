// The command that copies a daemon's state into a file.

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "clients/cli/base/descriptor.h"
#include "clients/cli/base/failure.h"
#include "clients/cli/commands.h"
#include "clients/cli/rpc/client.h"

namespace koine::cli {
namespace {

/// Takes the place of a file only once it is whole and on the disk.
class Replacement {
 public:
  explicit Replacement(std::string target)
      : target_(std::move(target)),
        name_(target_ + ".XXXXXX"),
        file_(Descriptor::adopt(mkostemp(name_.data(), O_CLOEXEC))) {
    check(file_.is_open());
  }
  Replacement(const Replacement&) = delete;
  ~Replacement() { unlink(name_.c_str()); }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t size = write(file_.get(), bytes.data(), bytes.size());
      check(size >= 0);
      bytes.remove_prefix(static_cast<std::size_t>(size));
    }
  }

  void complete() const {
    check(fsync(file_.get()) == 0 && rename(name_.c_str(), target_.c_str()) == 0);
    const auto folder = std::filesystem::absolute(target_).parent_path();
    check(fsync(Descriptor::adopt(open(folder.c_str(), O_RDONLY | O_CLOEXEC)).get()) == 0);
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) throw Failure(exit_status::error, with_cause("cannot write " + target_, errno));
  }

  std::string target_;
  std::string name_;
  Descriptor file_;
};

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
  copy.complete();
  return exit_status::success;
}

}  // namespace koine::cli

#include "clients/cli/base/replacement.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "clients/cli/base/failure.h"

namespace koine::cli {

Replacement::Replacement(std::string target)
    : target_(std::move(target)),
      folder_(target_.substr(0, target_.rfind('/') + 1)),
      name_(folder_ + ".koine-XXXXXX"),
      file_(Descriptor::adopt(mkostemp(name_.data(), O_CLOEXEC))) {
  check(file_.is_open());
}

Replacement::~Replacement() { unlink(name_.c_str()); }

void Replacement::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t size = write(file_.get(), bytes.data(), bytes.size());
    check(size >= 0);
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
}

void Replacement::set_mode(mode_t mode) const { check(fchmod(file_.get(), mode) == 0); }

void Replacement::complete() const { check(rename(name_.c_str(), target_.c_str()) == 0); }

void Replacement::complete_durably() const {
  check(fsync(file_.get()) == 0);
  complete();
  check(fsync(Descriptor::adopt(open((folder_ + '.').c_str(), O_RDONLY | O_CLOEXEC)).get()) == 0);
}

void Replacement::check(bool succeeded) const {
  if (!succeeded) throw Failure(exit_status::error, with_cause("cannot write " + target_, errno));
}

}  // namespace koine::cli

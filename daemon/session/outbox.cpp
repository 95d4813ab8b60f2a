#include "daemon/session/outbox.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "host/process/descriptors.h"
#include "host/process/process.h"
#include "kobject/log.h"

namespace koine {
namespace {

/// Read as the daemon starts, since a script may set the variable for its own files.
const char* const given_folder = std::getenv("TMPDIR");

const char* folder() { return given_folder != nullptr ? given_folder : "/tmp"; }

}  // namespace

Outbox::~Outbox() { empty(); }

void Outbox::empty() {
  if (file_ >= 0) close_own(std::exchange(file_, -1));
  lengths_.clear();
  first_ = 0;
  bytes_ = 0;
}

void Outbox::send(std::string_view message, Flush flush) {
  const std::lock_guard lock(mutex_);
  if (!link_) return;
  if (lengths_.empty() && link_->unsent() <= most_in_memory_) return link_->send(message, flush);
  if (file_ < 0) file_ = open_own([] { return open(folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR); });
  if (file_ < 0 || !write_fully(file_, message)) return give_up();
  lengths_.push_back(message.size());
  bytes_ += message.size();
}

void Outbox::refill() {
  const std::lock_guard lock(mutex_);
  if (lengths_.empty()) return;
  for (; !lengths_.empty() && link_->unsent() <= most_in_memory_; lengths_.pop_front()) {
    std::string message(lengths_.front(), '\0');
    if (std::cmp_not_equal(pread(file_, message.data(), message.size(), first_), message.size())) return give_up();
    link_->send(message, Flush::now);
    first_ += std::ssize(message);
    bytes_ -= message.size();
  }
  if (!lengths_.empty()) return;
  empty();
  if (closing_) link_->close();
}

void Outbox::close() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  if (link_ && lengths_.empty()) link_->close();
}

void Outbox::discard() {
  const std::lock_guard lock(mutex_);
  empty();
  link_.reset();
}

void Outbox::give_up() {
  log(LogLevel::warn, "a client that is past max-unsent-bytes is dropped, since its replies cannot wait in " +
                          std::string(folder()) + ": " + std::strerror(errno));
  empty();
  link_->drop();
}

}  // namespace koine

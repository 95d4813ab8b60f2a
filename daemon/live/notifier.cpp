#include "daemon/live/notifier.h"

#include "daemon/session/connection.h"
#include "daemon/session/prefetch.h"
#include "daemon/session/request.h"
#include "daemon/session/workspace_queue.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

constexpr std::size_t largest_kept_buffer = std::size_t{64} << 10U;
constexpr std::size_t most_unasked_bytes = 4096;

}  // namespace

Notifier::Notifier(const Request& request, std::string_view method, std::string_view subscription,
                   std::shared_ptr<Backlog> backlog)
    : connection_(request.connection().shared_from_this()),
      link_(connection_->link()),
      workspace_(request.queue()),
      scoped_(request.is_confined()),
      backlog_(std::move(backlog)),
      opening_(begin_notification(method) + R"({"subscription":)") {
  write_string(opening_, subscription);
}

bool Notifier::send(const Notice& notice, std::size_t most_bytes, Flush flush) const {
  const std::size_t counted = backlog_->bytes.load(std::memory_order_relaxed);
  // While little has been sent, the connection need not be asked how much of it has gone.
  const bool is_little = counted <= std::min(most_unasked_bytes, most_bytes / 8);
  const std::size_t unread = is_little ? counted : std::min(counted, connection_->unsent());
  backlog_->common.charge(connection_, unread);
  if (unread > most_bytes) return false;

  thread_local std::string message;
  try {
    append(message, notice);
    backlog_->bytes.store(unread + message.size(), std::memory_order_relaxed);
    connection_->send(message, flush);
  } catch (const Error& error) {
    drop_client(error.what());
  }
  if (message.capacity() > largest_kept_buffer) std::string().swap(message);
  return true;
}

void Notifier::prefetch() const {
  prefetch_objects(*backlog_);
  prefetch_bytes(opening_.data(), opening_.size());
  connection_->prefetch();
  if (link_) link_->prefetch();
}

void Notifier::append(std::string& message, const Notice& notice) const {
  if (const auto workspace = notice.is_common() || scoped_ ? nullptr : workspace_.lock()) {
    try {
      return notice.append_to(message = opening_, &workspace->handles());
    } catch (const Error& error) {
      // A subscription outlives the named workspace that was to hold its handles.
      if (error.fault() != Fault::not_found) throw;
    }
  }
  notice.append_to(message = opening_, nullptr);
}

}  // namespace koine

#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "daemon/live/backlogs.h"
#include "daemon/live/notice.h"
#include "daemon/session/link.h"

namespace koine {

class Connection;
class Request;
class WorkspaceQueue;

/// How much of what a connection leaves unread is notifications of one kind. Replies do not count, so that a large
/// one does not make a client seem slow.
struct Backlog {
  Backlogs& common;
  std::atomic<std::size_t> bytes = 0;
};

/// Where the notifications of one subscription go. Thread-safe, and it never waits.
class Notifier {
 public:
  /// For the connection and workspace of `request`.
  Notifier(const Request& request, std::string_view method, std::string_view subscription,
           std::shared_ptr<Backlog> backlog);

  [[nodiscard]] Connection& connection() const { return *connection_; }
  /// Whether the client has a scoped token, and so may see nothing of scripts' objects.
  [[nodiscard]] bool is_scoped() const { return scoped_; }

  /// False, with nothing sent, where the backlog is past `most_bytes`. A notice that is past a limit cannot be
  /// passed over, so it ends the connection.
  bool send(const Notice& notice, std::size_t most_bytes, Flush flush = Flush::soon) const;
  /// `send` is about to be called.
  void prefetch() const;
  [[nodiscard]] std::size_t share_of_room() const { return backlog_->common.share_of_room(); }
  void drop_client(std::string_view reason) const { koine::drop_client(*connection_, reason); }

 private:
  void append(std::string& message, const Notice& notice) const;

  const std::shared_ptr<Connection> connection_;
  /// Null if the client had hung up. The connection's own may be read only under a lock.
  const std::shared_ptr<const Link> link_;
  const std::weak_ptr<WorkspaceQueue> workspace_;
  const bool scoped_;
  const std::shared_ptr<Backlog> backlog_;
  std::string opening_;
};

}  // namespace koine

#pragma once

#include "host/pending_activity.h"
#include "peer/references.h"

namespace koine::peer {

class Link;

/// Stands for an Activity of the other process. Its stop and its end come over the link.
class RemoteActivity final : public PendingActivity {
 public:
  struct Facts {
    /// It runs for the link's workspace, and so stops with all of that one's work.
    bool is_of_workspace = false;
    bool pending = false;
    std::shared_ptr<const Caller> caller{};
  };

  static std::shared_ptr<RemoteActivity> make(std::shared_ptr<Link> link, Id id, Facts facts);
  /// For `make` alone.
  RemoteActivity(std::shared_ptr<Link> link, Id id, const Facts& facts, std::weak_ptr<Workspace> workspace,
                 std::shared_ptr<Activity> parent);
  ~RemoteActivity() override;

  [[nodiscard]] const Link& link() const { return *link_; }
  [[nodiscard]] Id id() const { return id_; }

  void write(Stream stream, std::string_view text) override;

 private:
  const std::shared_ptr<Link> link_;
  const Id id_;
};

}  // namespace koine::peer

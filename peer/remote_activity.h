#pragma once

#include "host/pending_activity.h"
#include "peer/references.h"

namespace koine::peer {

class Link;

/// Stands for an Activity of the other process. Its end comes over the link, and a stop of either
/// stops the other.
class RemoteActivity final : public PendingActivity, public StopListener {
 public:
  struct Facts {
    /// It runs for the link's workspace, and so stops with all of that one's work.
    bool is_of_workspace = false;
    bool pending = false;
    bool takes_input = false;
    std::optional<Clock::time_point> deadline{};
    std::shared_ptr<const Caller> caller{};
  };

  static std::shared_ptr<RemoteActivity> make(std::shared_ptr<Link> link, Id id, Facts facts);
  /// For `make` alone.
  RemoteActivity(std::shared_ptr<Link> link, Id id, const Facts& facts, std::weak_ptr<Workspace> workspace,
                 std::shared_ptr<Activity> parent);
  ~RemoteActivity() override;

  [[nodiscard]] const Link& link() const { return *link_; }
  [[nodiscard]] Id id() const { return id_; }

  /// The other process has stopped it.
  void take_stop(const Error& reason);

  void hear_stop() override;
  [[nodiscard]] std::optional<std::chrono::milliseconds> callback_budget() const override;
  void write(Stream stream, std::string_view text) override;
  void display(const Value& bundle) override;
  [[nodiscard]] bool takes_input() const override { return takes_input_ && pending(); }
  std::optional<std::string> read_line(const Prompt& prompt) override;
  [[nodiscard]] std::optional<Clock::time_point> deadline() const override {
    return pending() ? deadline_ : std::nullopt;
  }

 private:
  const std::shared_ptr<Link> link_;
  const Id id_;
  const bool takes_input_;
  const std::optional<Clock::time_point> deadline_;
  std::atomic<bool> home_knows_ = false;
};

}  // namespace koine::peer

#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kobject/value.h"
#include "protocol/method_spec.h"

namespace koine {

class Connection;
class Error;
class WorkspaceQueue;

/// Gathers the replies of a batch into one message, and keeps its members in order across workspaces. Thread-safe.
class Batch {
 public:
  Batch(std::shared_ptr<Connection> connection, std::size_t size, std::size_t most_bytes);

  /// Notes that the member at `index` waits in `workspace`, so that it is looked at again when its turn comes.
  void enqueued(std::size_t index, std::shared_ptr<WorkspaceQueue> workspace, bool is_concurrent);
  /// Whether a member before `index` has no answer yet.
  [[nodiscard]] bool has_open_before(std::size_t index) const;
  [[nodiscard]] bool only_concurrent_are_open_before(std::size_t index) const;
  /// The result of the last member before `index` with that id, and its workspace. Throws `Fault::not_found`.
  [[nodiscard]] std::pair<Value, std::shared_ptr<WorkspaceQueue>> result_of(const Value& id, std::size_t index) const;

  struct Answer {
    /// Empty for a notification.
    std::optional<Value> id{};
    std::string reply{};
    /// Empty where the member failed.
    std::optional<Value> result{};
    /// Runs once the batch's message has been handed to the link.
    std::function<void(bool succeeded)> afterwards{};
    Storing storing = Storing::ignored;
  };
  /// Once for each member. The last answer sends the message.
  void answer(std::size_t index, Answer answer);

 private:
  struct Member {
    std::optional<Answer> answer;
    std::shared_ptr<WorkspaceQueue> workspace;
    bool is_concurrent = false;
  };

  /// With a failure of the store, that stands for each reply which needed it.
  static std::string text_of(const std::vector<Member>& members, const Error* failure);
  /// The first member from `first_open_` that is neither answered nor concurrent.
  [[nodiscard]] std::size_t first_in_the_way() const;

  void send(const std::vector<Member>& members);
  void hold(std::string message, std::vector<Member> members);

  const std::shared_ptr<Connection> connection_;
  const std::size_t most_bytes_;
  mutable std::mutex mutex_;
  std::vector<Member> members_;
  std::size_t first_open_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace koine

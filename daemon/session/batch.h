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
  /// The likeness of a batch that came to another node. It sends nothing but through `relay`.
  explicit Batch(std::size_t size);

  [[nodiscard]] std::size_t size() const { return size_; }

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
    /// Not zero where another node gave it. Its result is then only in `reply`.
    std::uint64_t source = 0;
  };
  /// Once for each member. The last answer sends the message.
  void answer(std::size_t index, Answer answer);

  /// `to` gets that member's answer, before any member goes on because of it.
  void relay(std::size_t index, std::function<void(const Answer&)> to);

  /// The reply is empty unless a member may ask for it.
  using Watcher = std::function<void(std::uint64_t batch, std::size_t index, const Value& id, std::string_view reply)>;
  /// Before any member starts.
  void note_use_of_results(const List& members);
  /// Tells of every answer, past or to come, that is not from `source`. Does nothing where that one watches already.
  /// Gives a number that no other batch has.
  std::uint64_t watch(std::uint64_t source, const Watcher& watcher);

 private:
  struct Member {
    std::function<void(const Answer&)> relay;
    std::optional<Answer> answer;
    std::shared_ptr<WorkspaceQueue> workspace;
    bool is_concurrent = false;
  };

  /// With a failure of the store, that stands for each reply which needed it.
  static std::string text_of(const std::vector<Member>& members, const Error* failure);
  /// The first member from `first_open_` that is neither answered nor concurrent.
  [[nodiscard]] std::size_t first_in_the_way() const;

  /// What `watchers` are to hear of that answer, for when no lock is held.
  [[nodiscard]] std::function<void()> news_of(std::size_t index,
                                              std::vector<std::pair<std::uint64_t, Watcher>> watchers) const;
  void send(const std::vector<Member>& members);
  void hold(std::string message, std::vector<Member> members);

  const std::shared_ptr<Connection> connection_;
  const std::size_t size_;
  const std::size_t most_bytes_;
  bool uses_results_ = false;
  mutable std::mutex mutex_;
  std::vector<Member> members_;
  std::size_t first_open_ = 0;
  std::size_t bytes_ = 0;
  std::uint64_t number_ = 0;
  std::vector<std::pair<std::uint64_t, Watcher>> watchers_;
};

}  // namespace koine

#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/session/request.h"
#include "daemon/session/request_output.h"
#include "kobject/function_ref.h"

namespace koine {

/// How a request is answered: exactly once, by whoever claims that, and with its output. Thread-safe.
class Reply {
 public:
  struct Message {
    std::string text{};
    std::optional<Value> result{};
    /// The error's, or 0.
    int code = 0;
    /// In place of the text, for a detached request.
    std::optional<RpcError> error{};
  };

  explicit Reply(const Request& request);

  /// True for the first caller alone, who must then `send`.
  bool claim();
  [[nodiscard]] bool is_claimed() const { return claimed_; }
  /// Runs `action`, with no claim meanwhile. False, and no call, where it is claimed already.
  bool unless_claimed(FunctionRef<void()> action);

  /// Keeps `action` for `run_beforehand`, unless it is claimed. One for each `owner`.
  void beforehand(const void* owner, std::function<void()> action);
  /// On the request's thread, once it is claimed.
  void run_beforehand();
  /// Runs `action` once the reply, or its batch's, is ahead of anything sent later. It also runs after a failure,
  /// and once more, as after a failure, where the store fails a reply that was waiting for it.
  void afterwards(std::function<void(bool succeeded)> action);
  /// For when the handler is done: fails an action that came after the reply had gone.
  void fail_late_action();

  /// As `RequestOutput::write`; false too where the client did not ask for output.
  bool print(Stream stream, std::string_view text) { return output_ && output_->write(stream, text); }
  bool display(const Value& bundle) { return output_ && output_->display(bundle); }
  [[nodiscard]] bool takes_output() const { return output_ != nullptr; }

  /// For a control method whose result is scripts' data: it gets tags, and its handles are those of `home`, which is
  /// null where that has ended. Only for whoever has claimed it.
  void write_result_for(std::shared_ptr<WorkspaceQueue> home) { home_ = std::move(home); }

  /// Both end the output.
  Message success(Value result);
  Message failure(RpcError error) { return failure(std::move(error), close_output()); }
  void send(Message message);

 private:
  [[nodiscard]] Message failure(RpcError error, std::vector<Entry> captured) const;
  void write_result(std::string& text, const Value& result) const;
  std::vector<Entry> close_output() { return output_ ? output_->close() : std::vector<Entry>(); }
  std::function<void(bool)> take_afterwards();
  /// The method's, unless this very answer is true whatever becomes of the writes before it.
  [[nodiscard]] Storing storing_of(const Message& message) const;
  [[nodiscard]] bool reads_only_what_is_stored() const;
  void hold(Message message, const std::function<void(bool)>& action) const;
  void record(int code) const;

  const Request& request_;
  const std::unique_ptr<RequestOutput> output_;
  std::optional<std::shared_ptr<WorkspaceQueue>> home_;
  std::mutex mutex_;
  std::atomic<bool> claimed_ = false;
  std::map<const void*, std::function<void()>> beforehand_;
  std::function<void(bool)> afterwards_;
  /// Spares most requests the lock.
  std::atomic<bool> has_had_afterwards_ = false;
};

}  // namespace koine

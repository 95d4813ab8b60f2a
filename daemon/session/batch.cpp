#include "daemon/session/batch.h"

#include <algorithm>

#include "daemon/session/connection.h"
#include "daemon/session/workspace_queue.h"
#include "protocol/envelope.h"

namespace koine {

Batch::Batch(std::shared_ptr<Connection> connection, std::size_t size, std::size_t most_bytes)
    : connection_(std::move(connection)), most_bytes_(most_bytes), members_(size) {}

void Batch::enqueued(std::size_t index, std::shared_ptr<WorkspaceQueue> workspace, bool is_concurrent) {
  const std::lock_guard lock(mutex_);
  if (index >= members_.size()) return;
  members_[index].workspace = std::move(workspace);
  members_[index].is_concurrent = is_concurrent;
}

std::size_t Batch::first_in_the_way() const {
  std::size_t index = first_open_;
  while (index < members_.size() && (members_[index].answer || members_[index].is_concurrent)) ++index;
  return index;
}

bool Batch::only_concurrent_are_open_before(std::size_t index) const {
  const std::lock_guard lock(mutex_);
  return first_in_the_way() >= index;
}

bool Batch::has_open_before(std::size_t index) const {
  const std::lock_guard lock(mutex_);
  return first_open_ < index;
}

std::pair<Value, std::shared_ptr<WorkspaceQueue>> Batch::result_of(const Value& id, std::size_t index) const {
  const std::lock_guard lock(mutex_);
  for (index = std::min(index, members_.size()); index-- > 0;) {
    const auto& answer = members_[index].answer;
    if (!answer || answer->id != id) continue;
    if (!answer->result) throw Error(Fault::not_found, "the request " + to_text(id) + " failed, so it has no result");
    return {*answer->result, members_[index].workspace};
  }
  throw Error(Fault::not_found, "no earlier request of this batch has the id " + to_text(id));
}

void Batch::answer(std::size_t index, Answer answer) {
  std::unique_lock lock(mutex_);
  if (answer.id && answer.result && bytes_ + answer.reply.size() > most_bytes_) {
    answer.reply = error_reply(
        *answer.id, RpcError(Error::past_limit("size of a batch's results", most_bytes_, "max-result-bytes")));
    answer.result.reset();
  }
  bytes_ += answer.reply.size();
  members_[index].answer = std::move(answer);
  while (first_open_ < members_.size() && members_[first_open_].answer) ++first_open_;
  if (first_open_ < members_.size()) {
    std::vector<std::shared_ptr<WorkspaceQueue>> next;
    const std::size_t last = std::min(first_in_the_way(), members_.size() - 1);
    for (std::size_t at = first_open_; at <= last; ++at) {
      const Member& member = members_[at];
      if (!member.answer && member.workspace && (next.empty() || next.back() != member.workspace)) {
        next.push_back(member.workspace);
      }
    }
    lock.unlock();
    for (const auto& workspace : next) workspace->reconsider();
    return;
  }
  const auto members = std::exchange(members_, {});
  lock.unlock();
  send(members);
}

std::string Batch::text_of(const std::vector<Member>& members, const Error* failure) {
  std::size_t bytes = members.size() + 1;
  for (const Member& member : members) bytes += member.answer->reply.size();
  std::string message;
  message.reserve(bytes);
  for (const Member& member : members) {
    const Answer& answer = *member.answer;
    if (!answer.id) continue;
    message += message.empty() ? '[' : ',';
    if (failure != nullptr && answer.storing == Storing::needed) {
      message += error_reply(*answer.id, RpcError(*failure));
    } else {
      message += answer.reply;
    }
  }
  if (!message.empty()) message += ']';
  return message;
}

void Batch::hold(std::string message, std::vector<Member> members) {
  for (Member& member : members) {
    member.workspace.reset();
    member.answer->result.reset();
  }
  const auto kept = std::make_shared<const std::vector<Member>>(std::move(members));
  const auto withdraw = [kept] {
    for (const Member& member : *kept) {
      if (member.answer->afterwards && member.answer->storing == Storing::needed) member.answer->afterwards(false);
    }
  };
  connection_->hold({.text = std::move(message),
                     .instead = [kept](const Error& failure) { return text_of(*kept, &failure); },
                     .withdrawn = withdraw});
}

void Batch::send(const std::vector<Member>& members) {
  const auto waits = [](const Member& member) { return member.answer->storing != Storing::ignored; };
  if (std::string message = text_of(members, nullptr); !message.empty()) {
    connection_->waits_for_store() && std::ranges::any_of(members, waits) ? hold(std::move(message), members)
                                                                          : connection_->send_at_once(message);
  }
  for (const Member& member : members) {
    if (member.answer->afterwards) member.answer->afterwards(member.answer->result.has_value());
  }
}

}  // namespace koine

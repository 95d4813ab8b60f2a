#include "daemon/session/batch.h"

#include "daemon/session/connection.h"
#include "daemon/session/workspace_queue.h"
#include "protocol/envelope.h"

namespace koine {

Batch::Batch(std::shared_ptr<Connection> connection, std::size_t size, std::size_t most_bytes)
    : connection_(std::move(connection)), most_bytes_(most_bytes), members_(size) {}

void Batch::enqueued(std::size_t index, std::shared_ptr<WorkspaceQueue> workspace) {
  const std::lock_guard lock(mutex_);
  if (index < members_.size()) members_[index].workspace = std::move(workspace);
}

bool Batch::has_open_before(std::size_t index) const {
  const std::lock_guard lock(mutex_);
  return first_open_ < index;
}

Value Batch::result_of(const Value& id, std::size_t index) const {
  const std::lock_guard lock(mutex_);
  for (index = std::min(index, members_.size()); index-- > 0;) {
    const auto& answer = members_[index].answer;
    if (!answer || answer->id != id) continue;
    if (!answer->result) throw Error(Fault::not_found, "the request " + to_text(id) + " failed, so it has no result");
    return *answer->result;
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
    const auto next = members_[first_open_].workspace;
    lock.unlock();
    if (next) next->reconsider();
    return;
  }
  const auto members = std::exchange(members_, {});
  lock.unlock();
  send(members);
}

void Batch::send(const std::vector<Member>& members) {
  std::string message;
  message.reserve(bytes_ + members.size() + 1);
  for (const Member& member : members) {
    if (member.answer->id) message.append(message.empty() ? "[" : ",").append(member.answer->reply);
  }
  if (!message.empty()) connection_->send(message += ']');
  for (const Member& member : members) {
    if (member.answer->afterwards) member.answer->afterwards(member.answer->result.has_value());
  }
}

}  // namespace koine

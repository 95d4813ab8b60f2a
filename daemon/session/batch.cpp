#include "daemon/session/batch.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include "daemon/session/connection.h"
#include "daemon/session/workspace_queue.h"
#include "protocol/decode.h"
#include "protocol/envelope.h"
#include "protocol/json_reader.h"

namespace koine {
namespace {

bool asks_for_result(const Value& json) {
  if (json.is(Value::Type::list)) return std::ranges::any_of(json.as_list().items, asks_for_result);
  if (!json.is(Value::Type::map)) return false;
  const Value* tag = json.as_map().find("$k");
  return (tag != nullptr && *tag == "result") ||
         std::ranges::any_of(json.as_map().entries, asks_for_result, &Entry::second);
}

/// Empty where the reply is an error.
std::optional<Value> foreign_result(const std::string& reply) {
  const Value json = read_json(reply);
  const Value* const result = json.as_map().find("result");
  if (result == nullptr) return std::nullopt;
  return decode_plain(*result, Fault::denied,
                      "the earlier result holds an object of another node, and only plain data can cross");
}

}  // namespace

Batch::Batch(std::shared_ptr<Connection> connection, std::size_t size, std::size_t most_bytes)
    : connection_(std::move(connection)), size_(size), most_bytes_(most_bytes), members_(size) {}

Batch::Batch(std::size_t size) : Batch(nullptr, size, std::numeric_limits<std::size_t>::max()) {}

void Batch::relay(std::size_t index, std::function<void(const Answer&)> to) {
  const std::lock_guard lock(mutex_);
  members_.at(index).relay = std::move(to);
}

void Batch::note_use_of_results(const List& members) {
  uses_results_ = std::ranges::any_of(members.items, asks_for_result);
}

std::uint64_t Batch::watch(std::uint64_t source, const Watcher& watcher) {
  static std::atomic<std::uint64_t> numbered = 0;
  std::unique_lock lock(mutex_);
  if (number_ == 0) number_ = ++numbered;
  if (std::ranges::any_of(watchers_, [&](const auto& known) { return known.first == source; })) return number_;
  watchers_.emplace_back(source, watcher);
  std::vector<std::function<void()>> news;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (members_[index].answer) news.push_back(news_of(index, {watchers_.back()}));
  }
  lock.unlock();
  for (const auto& tell : news) tell();
  return number_;
}

std::function<void()> Batch::news_of(std::size_t index, std::vector<std::pair<std::uint64_t, Watcher>> watchers) const {
  const Answer& answer = *members_[index].answer;
  return [number = number_, index, watchers = std::move(watchers), source = answer.source,
          id = answer.id.value_or(Value()), reply = uses_results_ ? answer.reply : ""] {
    for (const auto& [own, watcher] : watchers) {
      if (own != source) watcher(number, index, id, reply);
    }
  };
}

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
    const auto result = answer->source != 0 ? foreign_result(answer->reply) : answer->result;
    if (!result) throw Error(Fault::not_found, "the request " + to_text(id) + " failed, so it has no result");
    return {*result, members_[index].workspace};
  }
  throw Error(Fault::not_found, "no earlier request of this batch has the id " + to_text(id));
}

void Batch::answer(std::size_t index, Answer answer) {
  std::unique_lock lock(mutex_);
  if (const auto relay = std::exchange(members_.at(index).relay, nullptr)) {
    lock.unlock();
    relay(answer);
    answer.reply.clear();
    lock.lock();
  }
  if (answer.id && (answer.result || answer.source != 0) && bytes_ + answer.reply.size() > most_bytes_) {
    answer.reply = error_reply(
        *answer.id, RpcError(Error::past_limit("size of a batch's results", most_bytes_, "max-result-bytes")));
    answer.result.reset();
  }
  bytes_ += answer.reply.size();
  members_[index].answer = std::move(answer);
  const auto tell_watchers = watchers_.empty() ? nullptr : news_of(index, watchers_);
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
  } else {
    const auto members = std::exchange(members_, {});
    lock.unlock();
    send(members);
  }
  // Afterwards, since the subscriptions that the batch made on other nodes then start to flow.
  if (tell_watchers) tell_watchers();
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
  if (std::string message = connection_ ? text_of(members, nullptr) : ""; !message.empty()) {
    connection_->waits_for_store() && std::ranges::any_of(members, waits) ? hold(std::move(message), members)
                                                                          : connection_->send_at_once(message);
  }
  for (const Member& member : members) {
    if (member.answer->afterwards) member.answer->afterwards(member.answer->result.has_value());
  }
}

}  // namespace koine

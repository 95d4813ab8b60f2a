#include "daemon/cluster/downlink.h"

#include <thread>

#include "daemon/access/grant.h"
#include "daemon/cluster/uplink.h"
#include "daemon/session/connection.h"
#include "kobject/log.h"
#include "protocol/json_reader.h"

namespace koine::cluster {
namespace {

void relay_reply(Connection& connection, std::uint64_t ticket, const Batch::Answer& answer) {
  const std::string mark = reply_mark + Fields().number(ticket).bytes();
  if (!connection.waits_for_store() || answer.storing == Storing::ignored) {
    return connection.send_at_once(mark + answer.reply);
  }
  StoreGate::Message held{.text = mark + answer.reply};
  if (answer.id && answer.storing == Storing::needed) {
    held.instead = [mark, id = *answer.id](const Error& failure) { return mark + error_reply(id, RpcError(failure)); };
    if (answer.afterwards) held.withdrawn = [action = answer.afterwards] { action(false); };
  } else {
    held.instead = [text = held.text](const Error&) { return text; };
  }
  connection.hold(std::move(held));
}

}  // namespace

/// Its backlog is what the other node has not yet passed on, so a slow client holds up only its own scripts.
class Downlink::ClientLink final : public Link {
 public:
  ClientLink(std::shared_ptr<NodeLink> link, std::uint64_t client) : link_(std::move(link)) { client_.number(client); }
  ~ClientLink() override { link_->send(Topic::gone, client_); }

  void send(std::string_view message, Flush /*when*/) override {
    if (is_deaf_ && !message.starts_with(reply_mark)) return;
    backlog_ += message.size();
    link_->send(Topic::output, client_, message);
  }
  [[nodiscard]] std::size_t unsent() const override {
    return is_deaf_ ? 0 : std::max(backlog_.load(), unreported_bytes) - unreported_bytes;
  }
  void close() override { link_->send(Topic::close, client_); }
  void drop() override { link_->send(Topic::drop, client_); }
  /// The client's own node has done that.
  void expel() override {}
  void resume_reading() override {}
  std::unique_ptr<DirectRead> read_directly() override { return link_->read_directly(); }

  void note_drained(std::size_t bytes) { backlog_ -= bytes; }
  void note_hang_up() { is_deaf_ = true; }

 private:
  const std::shared_ptr<NodeLink> link_;
  Fields client_;
  std::atomic<std::size_t> backlog_ = 0;
  std::atomic<bool> is_deaf_ = false;
};

void Downlink::start(std::shared_ptr<Wire> wire) {
  std::thread([self = shared_from_this(), wire = std::move(wire)] {
    try {
      self->link_->serve(wire, std::bind_front(&Downlink::receive, self.get()));
    } catch (...) {
      log(LogLevel::error, "cannot serve another node: " + current_error().report());
    }
    const Lock lock(self->context_.mutex);
    self->end();
  }).detach();
}

void Downlink::beat() {
  // Until the other side has spoken, it may still be reading the answer to its greeting.
  if (link_->has_heard() ? !link_->beat() : ++beats_unheard_ > beats_in_a_lease) return end();
  std::erase_if(clients_, [](const auto& entry) { return entry.second.connection.expired(); });
}

void Downlink::end() {
  if (std::exchange(has_ended_, true)) return;
  link_->close();
  for (const auto& [id, client] : std::exchange(clients_, {})) {
    if (const auto link = client.link.lock()) link->note_hang_up();
    if (client.kept) client.kept->hang_up();
  }
  for (const auto& [number, likeness] : std::exchange(batches_, {})) {
    for (std::size_t index = 0; index < likeness.is_awaited.size(); ++index) {
      if (likeness.is_awaited[index]) likeness.batch->answer(index, {});
    }
  }
}

void Downlink::receive(Topic topic, FieldReader& fields) {
  if (topic == Topic::request) return receive_request(fields);
  if (topic > Topic::attach && topic <= Topic::detach) return receive_for_client(topic, fields);
  const Lock lock(context_.mutex);
  if (has_ended_) return;
  if (topic == Topic::attach) return attach(fields);
  topic == Topic::settled ? settle(fields) : answer_question(topic, fields);
}

void Downlink::attach(FieldReader& fields) {
  const std::uint64_t id = fields.number();
  const Connection::StandIn terms{.caller = static_cast<std::int64_t>(id),
                                  .first_question = static_cast<std::int64_t>(fields.number())};
  const auto link = std::make_shared<ClientLink>(link_, id);
  const auto connection = std::make_shared<Connection>(context_.services, link, fields.admission(), terms);
  connection->when_finished([] {});
  clients_[id] = {.kept = connection, .connection = connection, .link = link};
}

void Downlink::receive_for_client(Topic topic, FieldReader& fields) {
  Lock lock(context_.mutex);
  const auto found = clients_.find(fields.number());
  const auto connection = found != clients_.end() ? found->second.connection.lock() : nullptr;
  if (!connection) return;
  const auto link = found->second.link.lock();
  if (topic == Topic::detach) return found->second.kept.reset();
  lock.unlock();
  if (topic == Topic::answer) {
    connection->receive(fields.rest());
  } else if (topic == Topic::cancel) {
    connection->cancel(read_json(fields.rest()));
  } else if (topic == Topic::drained) {
    link->note_drained(fields.number());
    connection->drained();
  } else if (topic == Topic::end_input) {
    connection->end_input();
  } else if (topic == Topic::hang_up) {
    link->note_hang_up();
    connection->hang_up();
  } else {
    const Error reason(Fault::cancelled, std::string(fields.rest()));
    if (const auto& grant = connection->admission().grant) grant->end(reason);
    connection->expel(reason);
  }
}

void Downlink::receive_request(FieldReader& fields) {
  const std::uint64_t client = fields.number();
  const std::uint64_t ticket = fields.number();
  const std::string_view lease = fields.text();
  const std::uint64_t batch = fields.number();
  const std::size_t size = fields.number();
  const std::size_t index = fields.number();
  Value json = read_json(fields.rest());
  auto request = std::get<RpcRequest>(read_envelope(json));

  Lock lock(context_.mutex);
  if (has_ended_) return;
  const std::shared_ptr<Connection> connection = clients_.at(client).kept;
  const ReplySlot slot{.batch = batch == 0 ? std::make_shared<Batch>(1) : batch_for(batch, size), .index = index};
  slot.batch->relay(index, [connection, ticket](const auto& answer) { relay_reply(*connection, ticket, answer); });
  try {
    CheckedCall call = connection->check(request, slot, fields.rest().size());
    if (!start(lock, *connection, call, lease)) {
      slot.batch->relay(index, nullptr);
      return link_->send(Topic::bounce, Fields().number(ticket));
    }
  } catch (...) {
    connection->refuse(request.id, current_rpc_error(), slot);
  }
  note_arrival(batch, index);
}

bool Downlink::start(Lock& lock, Connection& connection, CheckedCall& call, std::string_view lease) {
  if (!lease.empty()) return holdings_.serve(connection, call, leased_name(connection, call), lease);
  if (call.opens() && !holdings_.has_room()) return false;
  // A control method runs on this thread, and other clients need not wait for it.
  if (call.method->spec.lane == Lane::control) lock.unlock();
  connection.run(call);
  if (!lock) lock.lock();
  return true;
}

std::shared_ptr<Batch> Downlink::batch_for(std::uint64_t number, std::size_t size) {
  Likeness& likeness = batches_[number];
  if (!likeness.batch) {
    likeness = {.batch = std::make_shared<Batch>(size), .is_awaited = std::vector(size, true), .awaited = size};
  }
  return likeness.batch;
}

void Downlink::note_arrival(std::uint64_t number, std::size_t index) {
  const auto found = batches_.find(number);
  if (found == batches_.end()) return;
  found->second.is_awaited.at(index) = false;
  if (--found->second.awaited == 0) batches_.erase(found);
}

void Downlink::settle(FieldReader& fields) {
  const std::uint64_t number = fields.number();
  const auto batch = batch_for(number, fields.number());
  const std::size_t index = fields.number();
  const Value id = read_json(fields.text());
  note_arrival(number, index);
  if (fields.rest().empty()) return batch->answer(index, {});
  batch->answer(index, {.id = id, .reply = std::string(fields.rest()), .source = 1});
}

void Downlink::answer_question(Topic topic, FieldReader& fields) {
  const auto respond = [link = link_, number = fields.number()](const auto& answer) {
    Fields response;
    answer.write(response.number(number));
    link->send(Topic::response, response);
  };
  const std::string name(fields.text());
  if (topic == Topic::ask_load) return respond(holdings_.load(name));
  const std::string stale(fields.text());
  holdings_.claim(name, stale, fields.number() != 0, respond);
}

}  // namespace koine::cluster

#include "daemon/cluster/uplink.h"

#include <algorithm>
#include <thread>

#include "daemon/cluster/greeting.h"
#include "daemon/session/batch.h"
#include "daemon/session/cluster.h"
#include "daemon/session/connection.h"
#include "kobject/log.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"

namespace koine::cluster {
namespace {

/// A link that nothing uses for so long gives its threads back.
constexpr int most_idle_beats = 10 * beats_in_a_lease;
/// A slow client's progress is told in steps of this much.
constexpr std::size_t progress_bytes = std::size_t{256} << 10U;

std::uint64_t id_of(const Connection& connection) { return connection.caller()->id; }

/// The time that it has waited here counts against its deadline.
std::string text_of(const Journey& journey) {
  constexpr milliseconds negligible{50};
  const CheckedCall& call = journey.call;
  const std::string_view method = call.method->spec.name;
  std::string text = call.id ? begin_request(*call.id, method) : begin_notification(method);
  const Value params = call.params.json();
  const auto waited = std::chrono::duration_cast<milliseconds>(Clock::now() - journey.arrival);
  if (const std::int64_t timeout = call.params.count("timeout_ms", 0); timeout > 0 && waited > negligible) {
    std::ranges::find(params.as_map().entries, Value("timeout_ms"), &Entry::first)->second =
        std::max<std::int64_t>(1, timeout - waited.count());
  }
  write_plain(text, params);
  return text += '}';
}

/// Empty unless the journey has made a subscription that belongs to no workspace.
std::string common_subscription_in(const Journey& journey, std::string_view reply) {
  const Params& params = journey.call.params;
  if (!journey.call.method->permission.notifies || params.has("target") || params.has("language")) return "";
  constexpr std::string_view opening = R"("result":{"subscription":")";
  const std::size_t start = reply.find(opening);
  if (start == std::string_view::npos) return "";
  reply.remove_prefix(start + opening.size());
  return std::string(reply.substr(0, reply.find('"')));
}

}  // namespace

void Uplink::start() try {
  std::thread([this, self = shared_from_this()] {
    Dialled dialled = dial(context_, member_.address, member_.instance);
    Lock lock(context_.mutex);
    if (!dialled.wire) return end(dialled.is_gone ? Setback::Kind::gone : Setback::Kind::unreached, dialled.cause);
    is_connected_ = true;
    lock.unlock();
    std::string cause = "its link has closed";
    try {
      link_->serve(std::move(dialled.wire), std::bind_front(&Uplink::receive, this));
    } catch (...) {
      cause = current_error().what();
    }
    lock.lock();
    end(Setback::Kind::broken, cause);
  }).detach();
} catch (const std::system_error& error) {
  context_.soon(
      [self = shared_from_this(), cause = std::string(error.what())] { self->end(Setback::Kind::unreached, cause); });
}

void Uplink::beat() {
  const bool is_idle = std::exchange(tickets_at_last_beat_, tickets_) == tickets_ && clients_.empty();
  idle_beats_ = is_idle ? idle_beats_ + 1 : 0;
  if (idle_beats_ > most_idle_beats) return end(Setback::Kind::broken, "");
  if (!link_->beat()) end(Setback::Kind::broken, "it does not answer");
}

void Uplink::end(Setback::Kind kind, const std::string& cause) {
  if (std::exchange(has_ended_, true)) return;
  const auto self = shared_from_this();
  link_->close();
  if (kind == Setback::Kind::broken && !is_connected_) kind = Setback::Kind::unreached;
  const std::string complaint = "the node '" + member_.name + "' at " + member_.address.text + " is lost: " + cause;
  // Each request to a dead node tries a link of its own, and its error has the cause.
  if (!carried_.empty() || !questions_.empty()) log(is_connected_ ? LogLevel::warn : LogLevel::debug, complaint);
  std::vector<Journey::Pointer> journeys;
  for (const auto& [ticket, journey] : std::exchange(carried_, {})) {
    journey->uplink.reset();
    if (!journey->is_over) journeys.push_back(journey);
  }
  const auto clients = std::exchange(clients_, {});
  give_back_(journeys, {.kind = kind, .instance = member_.instance, .cause = complaint});
  for (const auto& [ticket, respond] : std::exchange(questions_, {})) respond(nullptr);
  // Nothing else would tell it that it is missing changes.
  for (const auto& [id, client] : clients) {
    if (!client.subscriptions.empty()) client.connection->close();
  }
}

bool Uplink::serves(const Connection& connection) const { return clients_.contains(id_of(connection)); }

void Uplink::tell(Topic topic, const Connection& connection, std::string_view rest) {
  if (serves(connection)) link_->send(topic, Fields().number(id_of(connection)), rest);
}

void Uplink::cancel(const Connection& connection, const Value& id) {
  std::string text;
  write_plain(text, id);
  tell(Topic::cancel, connection, text);
}

void Uplink::note_unsubscribed(const Connection& connection, const std::string& subscription) {
  if (serves(connection)) clients_.at(id_of(connection)).subscriptions.erase(subscription);
}

void Uplink::attach(Connection& connection) {
  if (serves(connection)) return;
  clients_.emplace(id_of(connection), Client{.connection = connection.shared_from_this()});
  tell(Topic::attach, connection,
       Fields().number(number_ * Cluster::first_foreign_question).admission(connection.admission()).bytes());
  if (connection.is_deaf()) tell(Topic::end_input, connection);
  if (connection.has_hung_up()) tell(Topic::hang_up, connection);
}

/// The other node keeps a likeness of the batch, so that its members wait there as they would here.
std::uint64_t Uplink::watch_batch(Batch& batch) {
  return batch.watch(number_, [link = link_, size = batch.size()](std::uint64_t number, std::size_t index,
                                                                  const Value& id, std::string_view reply) {
    std::string text;
    write_plain(text, id);
    link->send(Topic::settled, Fields().number(number).number(size).number(index).text(text), reply);
  });
}

void Uplink::carry(const Journey::Pointer& journey) {
  attach(*journey->connection);
  journey->uplink = shared_from_this();
  carried_.emplace(++tickets_, journey);
  const ReplySlot& slot = journey->call.slot;
  Fields fields;
  fields.number(id_of(*journey->connection)).number(tickets_).text(journey->lease);
  fields.number(slot.batch ? watch_batch(*slot.batch) : 0).number(slot.batch ? slot.batch->size() : 0);
  link_->send(Topic::request, fields.number(slot.index), text_of(*journey));
}

void Uplink::ask(Topic topic, const Fields& question, Response respond) {
  questions_.emplace(++tickets_, std::move(respond));
  link_->send(topic, Fields().number(tickets_), question.bytes());
}

void Uplink::receive(Topic topic, FieldReader& fields) {
  const std::uint64_t number = fields.number();
  const Lock lock(context_.mutex);
  if (topic == Topic::bounce) return take_back(number);
  if (topic == Topic::response) {
    if (const auto question = questions_.extract(number)) question.mapped()(&fields);
    return;
  }
  const auto found = clients_.find(number);
  if (found == clients_.end()) return;
  if (topic == Topic::output) return pass_on(number, found->second, fields.rest());
  if (topic == Topic::gone) return void(clients_.erase(found));
  topic == Topic::close ? found->second.connection->close() : found->second.connection->drop();
}

void Uplink::pass_on(std::uint64_t id, Client& client, std::string_view message) {
  if (message.starts_with(reply_mark)) {
    finish(client, FieldReader(message.substr(1)));
  } else if (message.starts_with(R"({"jsonrpc":"2.0","id":)")) {
    client.connection->pass_question(message);
  } else {
    client.connection->send_at_once(message);
  }
  client.unreported += message.size();
  report_progress(id, client);
}

void Uplink::finish(Client& client, FieldReader fields) {
  const auto entry = carried_.extract(fields.number());
  if (!entry) return;
  Journey& journey = *entry.mapped();
  if (auto made = common_subscription_in(journey, fields.rest()); !made.empty()) client.subscriptions.insert(made);
  journeys_.finish(journey, fields.rest(), number_);
}

void Uplink::report_progress(std::uint64_t id, Client& client) {
  while (client.unreported >= unreported_bytes && !client.awaits_drain) {
    const std::size_t backlog = client.connection->unsent();
    if (backlog < client.unreported) {
      link_->send(Topic::drained, Fields().number(id).number(std::exchange(client.unreported, backlog) - backlog));
    }
    if (client.unreported < unreported_bytes) return;
    const auto look_again = [this, self = shared_from_this(), id] {
      const auto found = clients_.find(id);
      if (found == clients_.end()) return;
      found->second.awaits_drain = false;
      report_progress(id, found->second);
    };
    client.awaits_drain = client.connection->when_drained(
        backlog - std::min(backlog, progress_bytes), [&context = context_, look_again] { context.soon(look_again); });
  }
}

/// What followed it under the same lease will bounce too. It is all taken back at once, so that it keeps its order.
void Uplink::take_back(std::uint64_t ticket) {
  auto next = carried_.find(ticket);
  if (next == carried_.end()) return;
  const std::string lease = next->second->lease;
  std::vector<Journey::Pointer> journeys;
  do {
    if (next->second->lease == lease) {
      next->second->uplink.reset();
      journeys.push_back(next->second);
      next = carried_.erase(next);
    } else {
      ++next;
    }
  } while (next != carried_.end() && !lease.empty());
  give_back_(journeys, {.kind = Setback::Kind::bounced, .instance = member_.instance});
}

Uplink& Uplinks::to(const Member& member) {
  // With it, the ids of the other node's requests are still exact as doubles.
  constexpr std::uint64_t most_number = (std::uint64_t{1} << 21U) - 1;
  std::shared_ptr<Uplink>& link = links_[member.instance];
  if (!link || link->has_ended()) {
    link = std::make_shared<Uplink>(context_, journeys_, member, (made_++ % most_number) + 1, give_back_);
    link->start();
  }
  return *link;
}

std::shared_ptr<Uplink> Uplinks::find(const std::string& instance) const {
  const auto found = links_.find(instance);
  return found == links_.end() || found->second->has_ended() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Uplink>> Uplinks::all() const {
  std::vector<std::shared_ptr<Uplink>> links;
  for (const auto& [instance, link] : links_) {
    if (!link->has_ended()) links.push_back(link);
  }
  return links;
}

void Uplinks::beat() {
  for (const auto& link : all()) link->beat();
  std::erase_if(links_, [](const auto& entry) { return entry.second->has_ended(); });
}

}  // namespace koine::cluster

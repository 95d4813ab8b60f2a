#include "daemon/cluster/membership.h"

#include <algorithm>
#include <thread>

#include "daemon/cluster/greeting.h"
#include "daemon/cluster/scripts.h"
#include "kobject/log.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"

namespace koine::cluster {
namespace {

/// The made-up names and jobs of so many still say what became of them.
constexpr std::size_t remembered_departures = 4096;

}  // namespace

Member Member::from(const std::string& record) {
  const Value json = read_json(record);
  const auto at = [&](std::string_view name) {
    if (const Value* found = json.as_map().find(name)) return *found;
    throw Error(Fault::invalid, "a node's record in Valkey has no " + std::string(name));
  };
  return {.name = at("name").as_string(),
          .instance = at("instance").as_string(),
          .address = parse_address(at("address").as_string()),
          .is_draining = at("draining").as_boolean()};
}

Value Member::describe() const {
  return Value::map({{"name", name}, {"instance", instance}, {"address", address.text}, {"draining", is_draining}});
}

std::string Member::record() const {
  std::string text;
  write_plain(text, describe());
  return text;
}

Membership::Membership(Context& context, Ledger& ledger, Listener& listener)
    : context_(context),
      ledger_(ledger),
      listener_(listener),
      self_{.name = context.settings.node,
            .instance = context.services.instance,
            .address = context.settings.advertise.value()} {
  note(self_);
}

const Member* Membership::find(const std::string& instance) const {
  const auto found = members_.find(instance);
  return found == members_.end() ? nullptr : &found->second;
}

bool Membership::has_departed(const std::string& instance) const { return std::ranges::count(departed_, instance) > 0; }

bool Membership::is_overdue() const {
  return last_ended_ < first_after_pause_ || Clock::now() - last_beat_ > context_.lease() - context_.beat();
}

void Membership::join(std::function<void()> joined) { joined_ = std::move(joined); }

void Membership::beat() {
  send_beat([] {});
}

void Membership::refresh(milliseconds patience, std::function<void()> then) {
  if (has_stopped_ || (!trouble_.empty() && !is_overdue())) return then();
  const auto once = [action = std::make_shared<std::function<void()>>(std::move(then))] {
    if (const auto due = std::exchange(*action, nullptr)) due();
  };
  send_beat([this, once, timer = context_.after(patience, once)] {
    context_.services.threads.timers().cancel(timer);
    once();
  });
}

void Membership::begin_draining() {
  self_.is_draining = true;
  note(self_);
  beat();
}

Ledger::Arguments Membership::stop() {
  has_stopped_ = true;
  return {"", "0", "", "", "", "0", "0", "0"};
}

void Membership::send_beat(const std::function<void()>& then, bool remembers) {
  if (has_stopped_) return then();
  const std::uint64_t count = ++beats_;
  if (is_overdue() && last_ended_ >= first_after_pause_) first_after_pause_ = count;
  last_beat_ = Clock::now();
  const bool settles = std::exchange(has_restored_, false);
  if (settles) last_settling_ = count;
  Ledger::Arguments arguments{self_.record(),
                              std::to_string(context_.settings.lease_ms),
                              epoch_,
                              version_,
                              replaces_,
                              std::to_string(claimed_),
                              std::to_string(number_),
                              settles ? "1" : "0"};
  if (remembers) {
    for (const auto& [instance, member] : members_) arguments.push_back(member.record());
  }
  const auto until = last_beat_ + 2 * context_.beat();
  ledger_.ask(scripts::beat, std::move(arguments), until, [this, count, then](const Valkey::Answer& answer) {
    const auto* const reply = std::get_if<ValkeyReply>(&answer);
    if (reply != nullptr && reply->items.at(0).text == "forgotten") return send_beat(then, true);
    last_ended_ = std::max(last_ended_, count);
    trouble_ = reply != nullptr ? "" : std::get<ValkeyFailure>(answer).cause;
    if (reply != nullptr && reply->items.at(0).text == "taken") {
      contest(Member::from(reply->items.at(1).text));
    } else if (reply != nullptr) {
      hear(reply->items);
    }
    then();
  });
}

void Membership::hear(const std::vector<ValkeyReply>& answer) {
  epoch_ = answer.at(1).text;
  version_ = answer.at(2).text;
  if (number_ == 0) number_ = answer.at(3).integer;
  listener_.hear_of_taken_leases(answer.at(5).items);
  if (!answer.at(6).items.empty()) take_roster(answer.at(6).items);
  ledger_.repeat_what_failed();
  const bool is_unsettled = answer.at(4).integer != 0 && last_ended_ >= last_settling_;
  if (is_unsettled && !std::exchange(is_restoring_, true)) {
    listener_.restore_leases([this](bool is_whole) {
      is_restoring_ = false;
      has_restored_ = is_whole;
      if (is_whole) beat();
    });
  }
  if (const auto joined = std::exchange(joined_, nullptr)) joined();
}

void Membership::take_roster(const std::vector<ValkeyReply>& records) {
  std::map<std::string, Member> before;
  for (const ValkeyReply& record : records) {
    Member member = Member::from(record.text);
    before.emplace(member.instance, member);
  }
  before.swap(members_);
  note(self_);
  for (const auto& [instance, member] : before) {
    if (members_.contains(instance)) continue;
    log(LogLevel::info, "the node '" + member.name + "' has left the cluster");
    departed_.push_back(instance);
    if (departed_.size() > remembered_departures) departed_.pop_front();
    listener_.hear_of_departure(member);
  }
}

/// A node that has started anew need not wait for the lease of its last run.
void Membership::contest(const Member& holder) {
  const auto refuse = [this, holder] {
    if (std::exchange(has_stopped_, true)) return;
    listener_.hear_of_rival("the node at " + holder.address.text + " has the name '" + self_.name +
                            "'; give each node its own --node");
  };
  const auto replace = [this, holder] {
    replaces_ = holder.instance;
    beat();
  };
  if (!contested_since_) contested_since_ = Clock::now();
  if (!joined_ || Clock::now() - *contested_since_ > 3 * context_.lease()) return refuse();
  if (holder.address.text == self_.address.text) return replace();
  if (std::exchange(is_probing_, true)) return;
  std::thread([=, this] {
    const Dialled dialled = dial(context_, holder.address, holder.instance);
    context_.soon([=, this, is_alive = dialled.wire != nullptr, is_gone = dialled.is_gone] {
      is_probing_ = false;
      if (is_alive && joined_) refuse();
      if (is_gone) replace();
    });
  }).detach();
}

}  // namespace koine::cluster

#include "daemon/cluster/placement.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "daemon/session/connection.h"

namespace koine::cluster {
namespace {

/// In a larger cluster so many are drawn at random, and more only if none of them will do.
constexpr std::size_t most_asked = 16;

std::string template_wanted(const Journey& journey) {
  const TokenScope* const scope = journey.connection->admission().scope;
  return std::string(journey.call.params.string("template", scope != nullptr ? scope->template_name : "default"));
}

}  // namespace

struct Placement::Survey {
  struct Answer {
    std::string instance;
    Load load;
    /// What had been sent there when it was asked. Whatever followed is not in its load.
    std::uint64_t sent;
  };

  Journey::Pointer journey;
  /// Null once it has run.
  Chosen chosen;
  std::string template_name;
  std::vector<std::string> unasked{};
  std::vector<Answer> answers{};
  std::size_t awaited = 0;
  /// Whether it no longer waits for the slowest.
  bool is_impatient = false;
};

void Placement::choose(const Journey::Pointer& journey, const Chosen& chosen) {
  const Params& params = journey->call.params;
  if (params.has("cwd") || params.boolean("streams", false))
    return choose_named(journey, context_.settings.node, chosen);
  if (params.string("node") == context_.settings.node) return choose_named(journey, context_.settings.node, chosen);
  membership_.refresh(params.has("node") ? context_.valkey_patience() : roster_patience, [=, this] {
    if (journey->is_over) return chosen(nullptr);
    const Params& asked = journey->call.params;
    if (asked.has("node")) return choose_named(journey, std::string(asked.string("node")), chosen);
    const auto survey = std::make_shared<Survey>(journey, chosen, template_wanted(*journey));
    std::erase_if(sent_, [this](const auto& entry) { return membership_.find(entry.first) == nullptr; });
    for (const auto& [instance, member] : membership_.members()) survey->unasked.push_back(instance);
    std::ranges::shuffle(survey->unasked, random_);
    ask_some(survey);
  });
}

void Placement::choose_named(const Journey::Pointer& journey, const std::string& node, const Chosen& chosen) {
  std::set<std::string> names;
  for (const auto& [instance, member] : membership_.members()) {
    names.insert(member.name);
    if (member.name != node) continue;
    const bool declines = member.is_draining || journey->declined.contains(instance);
    return declines ? refuse(*journey, why_not(member), chosen) : settle_on(member, chosen);
  }
  std::string known;
  for (const std::string& name : names) known.append(known.empty() ? "" : ", ").append(name);
  const std::string& trouble = membership_.trouble();
  const std::string missing = "there is no node " + to_text(node.substr(0, 200)) + "; there are: " + known;
  refuse(*journey, RpcError(trouble.empty() ? Error(Fault::not_found, missing) : not_begun(trouble)), chosen);
}

RpcError Placement::why_not(const Member& member) const {
  const std::string subject = "the node '" + member.name + "' ";
  if (member.is_draining) return stopped_early(Error(Fault::cancelled, subject + "is stopping"));
  if (member.instance != context_.services.instance && !uplinks_.find(member.instance)) {
    return RpcError(
        lost_with_node(subject + "cannot be reached; the log of '" + context_.settings.node + "' says why"));
  }
  return {Code::past_limit, subject + "has no room for another isolated workspace (setting max-isolated-workspaces)"};
}

void Placement::ask_some(const SurveyPointer& survey) {
  for (std::size_t asked = 0; asked < most_asked && !survey->unasked.empty(); ++asked) {
    const std::string instance = std::move(survey->unasked.back());
    survey->unasked.pop_back();
    const Member* const member = membership_.find(instance);
    const std::uint64_t sent = sent_[instance].workspaces;
    if (instance == context_.services.instance) {
      survey->answers.push_back({.instance = instance, .load = holdings_.load(survey->template_name), .sent = sent});
    } else if (member != nullptr && !member->is_draining) {
      ++survey->awaited;
      uplinks_.to(*member).ask(Topic::ask_load, Fields().text(survey->template_name), [=, this](FieldReader* fields) {
        if (fields != nullptr)
          survey->answers.push_back({.instance = instance, .load = Load::read(*fields), .sent = sent});
        if (--survey->awaited == 0 || survey->is_impatient) decide(survey);
      });
    }
  }
  if (survey->awaited == 0) return decide(survey);
  context_.after(context_.beat(), [this, weak = std::weak_ptr(survey)] {
    const auto late = weak.lock();
    if (!late) return;
    late->is_impatient = true;
    decide(late);
  });
}

void Placement::decide(const SurveyPointer& survey) {
  if (!survey->chosen) return;
  Journey& journey = *survey->journey;
  const auto take_callback = [&] { return std::exchange(survey->chosen, nullptr); };
  if (journey.is_over) return take_callback()(nullptr);

  const bool needs_process = journey.call.opens();
  const Member* best = nullptr;
  std::tuple<std::size_t, std::size_t, std::uint64_t> least;
  bool is_template_known = false;
  for (const auto& [instance, load, sent] : survey->answers) {
    const Member* const member = membership_.find(instance);
    if (member == nullptr || load.is_draining || (needs_process && !load.has_template)) continue;
    is_template_known = true;
    const History& history = sent_[instance];
    const std::size_t processes = load.processes + history.workspaces - sent;
    if (journey.declined.contains(instance) || (needs_process && processes >= load.most_processes)) continue;
    const std::tuple rank(processes, load.requests, history.last_turn);
    if (best == nullptr || rank < least) std::tie(best, least) = std::pair(member, rank);
  }
  if (best != nullptr) return settle_on(*best, take_callback());
  if (!survey->unasked.empty()) return ask_some(survey);
  if (survey->awaited > 0) return;
  if (is_template_known) {
    return refuse(
        journey,
        {Code::past_limit, "no node has room for another isolated workspace (setting max-isolated-workspaces)"},
        take_callback());
  }
  if (membership_.self().is_draining) return refuse(journey, refusal_while_stopping(), take_callback());
  refuse(journey,
         {Code::not_found, "there is no template " + to_text(survey->template_name.substr(0, 200)) + " on any node"},
         take_callback());
}

void Placement::settle_on(const Member& member, const Chosen& chosen) {
  History& history = sent_[member.instance];
  ++history.workspaces;
  history.last_turn = ++turns_;
  const Member copy = member;  // NOLINT(performance-unnecessary-copy-initialization): the roster may change meanwhile
  chosen(&copy);
}

void Placement::refuse(Journey& journey, const RpcError& error, const Chosen& chosen) {
  journeys_.fail(journey, error);
  chosen(nullptr);
}

}  // namespace koine::cluster

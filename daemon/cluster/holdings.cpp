#include "daemon/cluster/holdings.h"

#include <algorithm>

#include "daemon/cluster/scripts.h"
#include "daemon/isolation/isolated_workspace.h"
#include "daemon/isolation/templates.h"
#include "daemon/session/connection.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/log.h"

namespace koine::cluster {

bool makes_workspace(const CheckedCall& call) {
  return call.opens() || (call.method->spec.lane != Lane::control && call.naming == Naming::any);
}

std::string leased_name(const Connection& connection, const CheckedCall& call) {
  return WorkspaceOwner::of(connection.admission()).qualify(std::string(call.params.string("workspace")));
}

Finding Finding::in(const Valkey::Answer& answer) {
  if (const auto* failure = std::get_if<ValkeyFailure>(&answer)) return {.kind = Kind::failed, .cause = failure->cause};
  const auto& items = std::get<ValkeyReply>(answer).items;
  if (items.size() < 2) return {.kind = items.empty() ? Kind::unsettled : Kind::free};
  return {.kind = Kind::held, .lease = items[0].text, .record = items[1].text};
}

Finding Finding::read(FieldReader& fields) {
  return {.kind = static_cast<Kind>(fields.number()),
          .lease = std::string(fields.text()),
          .record = std::string(fields.text()),
          .cause = std::string(fields.text())};
}

void Finding::write(Fields& fields) const {
  fields.number(static_cast<std::uint64_t>(kind)).text(lease).text(record).text(cause);
}

Load Load::read(FieldReader& fields) {
  return {.has_template = fields.number() != 0,
          .is_draining = fields.number() != 0,
          .processes = fields.number(),
          .most_processes = fields.number(),
          .requests = fields.number()};
}

void Load::write(Fields& fields) const {
  fields.number(has_template ? 1 : 0).number(is_draining ? 1 : 0);
  fields.number(processes).number(most_processes).number(requests);
}

Load Holdings::load(std::string_view template_name) const {
  const Services& services = context_.services;
  // Modules have processes too, and a workspace that is being opened has none yet.
  const std::size_t processes = std::max(services.workspaces.processes(), services.templates->processes());
  return {.has_template = services.settings.templates.contains(template_name),
          .is_draining = membership_.self().is_draining,
          .processes = processes + reserved_processes_,
          .most_processes = services.settings.limits.isolated_workspaces,
          .requests = services.unanswered - std::min<std::size_t>(services.unanswered, context_.journeys)};
}

bool Holdings::has_room() const {
  const Load own = load("");
  return !own.is_draining && own.processes < own.most_processes;
}

Holdings::Holding* Holdings::find(const std::string& name) {
  const auto found = held_.find(name);
  if (found == held_.end()) return nullptr;
  Holding& holding = found->second;
  std::erase_if(holding.workspaces, [&](const Workspaces::Pointer& workspace) {
    return context_.services.workspaces.find(workspace->owner(), workspace->name()) != workspace;
  });
  if (holding.is_reserved || !holding.workspaces.empty()) return &holding;
  ledger_.tell(scripts::release_lease, {name, holding.lease});
  forget(name);
  return nullptr;
}

Holdings::Holding* Holdings::find(const std::string& name, std::string_view lease) {
  Holding* const holding = find(name);
  return holding != nullptr && holding->lease == lease ? holding : nullptr;
}

const std::string* Holdings::lease_of(const std::string& name) {
  const Holding* const holding = find(name);
  return holding != nullptr && holding->is_confirmed ? &holding->lease : nullptr;
}

void Holdings::end_reservation(Holding& holding) {
  holding.is_reserved = false;
  if (std::exchange(holding.takes_room, false)) --reserved_processes_;
}

void Holdings::forget(const std::string& name) { end_reservation(held_.extract(name).mapped()); }

void Holdings::claim(const std::string& name, const std::string& stale, bool needs_room,
                     const std::function<void(Finding)>& done) {
  using Kind = Finding::Kind;
  if (const Holding* own = find(name)) {
    if (!own->is_confirmed) return done({.kind = Kind::unsettled});
    return done({.kind = Kind::held, .lease = own->lease, .record = membership_.self().record()});
  }
  if (needs_room ? !has_room() : membership_.self().is_draining) return done({.kind = Kind::declined});
  const std::uint64_t number = ++claims_;
  const std::string lease = context_.services.instance + "-" + std::to_string(number);
  // Held from now on, since another node may learn of the lease before this one has Valkey's answer.
  held_.emplace(name, Holding{.lease = lease, .takes_room = needs_room});
  if (needs_room) ++reserved_processes_;
  const auto let_go = [=, this] {
    if (Holding* const holding = find(name, lease)) end_reservation(*holding);
    review(name);
  };
  const auto until = Clock::now() + context_.valkey_patience();
  ledger_.ask(scripts::find_lease, {name, stale, lease}, until, [=, this](const Valkey::Answer& answer) {
    const Finding finding = Finding::in(answer);
    Holding* const holding = find(name, lease);
    if (holding != nullptr && finding.lease == lease) {
      holding->is_confirmed = true;
      membership_.note_claim(number);
      context_.after(context_.lease(), let_go);
    } else if (finding.kind == Kind::failed) {
      let_go();
    } else if (holding != nullptr) {
      forget(name);
    }
    done(finding);
  });
}

bool Holdings::serve(Connection& connection, CheckedCall& call, const std::string& name, std::string_view lease) {
  Holding* const holding = find(name, lease);
  if (holding == nullptr) return false;
  holding->is_confirmed = true;
  if (call.opens() && makes_way(call, WorkspaceOwner::of(connection.admission()), name, *holding)) return false;
  const bool makes = makes_workspace(call);
  const auto workspace = connection.run(call);
  if (workspace && !workspace->name().empty() && std::ranges::count(holding->workspaces, workspace) == 0) {
    holding->workspaces.push_back(workspace);
  }
  if (makes && holding->is_reserved) {
    end_reservation(*holding);
    review(name);
  }
  return true;
}

/// Whether the lease has ended, so that what is opened need not stay on the node of the last one with its name.
bool Holdings::makes_way(const CheckedCall& call, const WorkspaceOwner& owner, const std::string& name,
                         Holding& holding) {
  const std::string& node = context_.settings.node;
  if (call.params.string("node", node) != node) end_reservation(holding);
  for (const Workspaces::Pointer& last : holding.workspaces) {
    if (last->owner() == owner && last->isolated() != nullptr && last->isolated()->end()) {
      context_.services.workspaces.forget(last);
    }
  }
  return find(name) == nullptr;
}

void Holdings::give_up(const std::vector<ValkeyReply>& entries) {
  for (const ValkeyReply& entry : entries) {
    const std::size_t blank = entry.text.find(' ');
    const std::string lease = entry.text.substr(0, blank);
    const std::string name = entry.text.substr(blank + 1);
    if (const Holding* const holding = find(name, lease)) {
      log(LogLevel::warn, "the workspace " + to_text(name.substr(0, 200)) + " ends, since its lease was taken");
      const auto workspaces = holding->workspaces;
      forget(name);
      for (const Workspaces::Pointer& workspace : workspaces) {
        workspace->abort_all(lost_with_node("its lease was taken while this node was out of reach"));
        context_.services.workspaces.close(workspace);
      }
    }
    ledger_.tell(scripts::release_lease, {name, lease});
  }
}

void Holdings::restore(const std::function<void(bool)>& done) {
  constexpr std::size_t most_arguments = 2000;
  std::vector<Ledger::Arguments> pieces(1);
  for (const auto& [name, holding] : held_) {
    if (!holding.is_confirmed) continue;
    if (pieces.back().size() >= most_arguments) pieces.emplace_back();
    pieces.back().insert(pieces.back().end(), {name, holding.lease});
  }
  const auto is_whole = std::make_shared<bool>(true);
  const auto left = std::make_shared<std::size_t>(pieces.size());
  const auto until = Clock::now() + context_.lease();
  for (Ledger::Arguments& piece : pieces) {
    ledger_.ask(scripts::restore_leases, std::move(piece), until, [=, this](const Valkey::Answer& answer) {
      const auto* const reply = std::get_if<ValkeyReply>(&answer);
      reply != nullptr ? give_up(reply->items) : void(*is_whole = false);
      if (--*left == 0) done(*is_whole);
    });
  }
}

}  // namespace koine::cluster

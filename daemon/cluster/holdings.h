#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/cluster/membership.h"
#include "daemon/cluster/parcel.h"
#include "daemon/session/checked_call.h"

namespace koine::cluster {

/// What Valkey, or the node that asked it, says of a name.
struct Finding {
  enum class Kind : std::uint8_t {
    held,
    free,
    /// Not known until every node has told Valkey of its leases again.
    unsettled,
    /// The node that was to claim it has no room, or is out of reach.
    declined,
    failed,
  };

  static Finding in(const Valkey::Answer& answer);
  static Finding read(FieldReader& fields);
  void write(Fields& fields) const;

  Kind kind;
  std::string lease{};
  /// The holder's, or empty where that is dead.
  std::string record{};
  /// Of a failure.
  std::string cause{};
};

/// How busy a node is, for one template.
struct Load {
  static Load read(FieldReader& fields);
  void write(Fields& fields) const;

  bool has_template = false;
  bool is_draining = false;
  std::size_t processes = 0;
  std::size_t most_processes = 0;
  std::size_t requests = 0;
};

/// The names that this node owns. A lease covers the workspaces of one qualified name, and ends with the last of them.
class Holdings {
 public:
  Holdings(Context& context, Ledger& ledger, Membership& membership)
      : context_(context), ledger_(ledger), membership_(membership) {}

  /// Null where it has none.
  const std::string* lease_of(const std::string& name);
  /// Takes the name if it is free, or if `stale` is its lease. It is then kept a while for the request that is to make
  /// the workspace. `done` may run at once.
  void claim(const std::string& name, const std::string& stale, bool needs_room,
             const std::function<void(Finding)>& done);
  /// Starts the request. False, with nothing done, where the name's lease is not that one, or is to be placed anew.
  bool serve(Connection& connection, CheckedCall& call, const std::string& name, std::string_view lease);
  /// Ends the lease if it covers nothing any more.
  void review(const std::string& name) { find(name); }

  [[nodiscard]] Load load(std::string_view template_name) const;
  [[nodiscard]] bool has_room() const;

  /// As in `Membership::Listener`.
  void give_up(const std::vector<ValkeyReply>& entries);
  void restore(const std::function<void(bool)>& done);

 private:
  struct Holding {
    std::string lease;
    /// Valkey is known to have it.
    bool is_confirmed = false;
    bool is_reserved = true;
    bool takes_room = false;
    std::vector<Workspaces::Pointer> workspaces{};
  };

  Holding* find(const std::string& name);
  Holding* find(const std::string& name, std::string_view lease);
  void end_reservation(Holding& holding);
  void forget(const std::string& name);
  bool makes_way(const CheckedCall& call, const WorkspaceOwner& owner, const std::string& name, Holding& holding);

  Context& context_;
  Ledger& ledger_;
  Membership& membership_;
  std::unordered_map<std::string, Holding> held_;
  std::size_t reserved_processes_ = 0;
  std::uint64_t claims_ = 0;
};

/// Whether the request makes its workspace where there is none.
bool makes_workspace(const CheckedCall& call);
/// The name under which its workspace is leased.
std::string leased_name(const Connection& connection, const CheckedCall& call);

}  // namespace koine::cluster

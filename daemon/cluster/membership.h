#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "daemon/cluster/ledger.h"

namespace koine::cluster {

/// One run of one node.
struct Member {
  static Member from(const std::string& record);

  std::string name;
  std::string instance;
  Address address;
  bool is_draining = false;

  [[nodiscard]] Value describe() const;
  [[nodiscard]] std::string record() const;
};

/// Who belongs to the cluster, as Valkey last said. One script in every beat keeps this node there.
class Membership {
 public:
  /// What the beats bring.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void hear_of_departure(const Member& member) = 0;
    /// Each is "LEASE NAME".
    virtual void hear_of_taken_leases(const std::vector<ValkeyReply>& entries) = 0;
    /// Valkey may have lost some. `done` is to be told whether it has them all again.
    virtual void restore_leases(std::function<void(bool)> done) = 0;
    /// A node that lives has this one's name.
    virtual void hear_of_rival(const std::string& complaint) = 0;
  };

  Membership(Context& context, Ledger& ledger, Listener& listener);

  /// Runs `joined` after the first beat that makes it a member.
  void join(std::function<void()> joined);
  void beat();
  /// Runs `then` once the members are as of now, or Valkey has been silent for `patience`. It may do so at once.
  void refresh(milliseconds patience, std::function<void()> then);
  void begin_draining();
  /// No beat follows. Gives the arguments of the one that leaves.
  Ledger::Arguments stop();
  /// Valkey has accepted the lease of that number.
  void note_claim(std::uint64_t number) { claimed_ = std::max(claimed_, number); }
  /// Of one that Valkey has just named.
  void note(const Member& member) { members_.insert_or_assign(member.instance, member); }

  [[nodiscard]] const Member& self() const { return self_; }
  /// By instance, with this node.
  [[nodiscard]] const std::map<std::string, Member>& members() const { return members_; }
  /// Null for none.
  [[nodiscard]] const Member* find(const std::string& instance) const;
  [[nodiscard]] bool has_departed(const std::string& instance) const;
  /// No other member has the same.
  [[nodiscard]] std::int64_t number() const { return number_; }
  /// Empty while Valkey answers.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }
  /// This process has stood still for a lease, and has not yet heard what became of its workspaces.
  [[nodiscard]] bool is_overdue() const;

 private:
  void send_beat(const std::function<void()>& then, bool remembers = false);
  void hear(const std::vector<ValkeyReply>& answer);
  void take_roster(const std::vector<ValkeyReply>& records);
  void contest(const Member& holder);

  Context& context_;
  Ledger& ledger_;
  Listener& listener_;
  Member self_;
  std::map<std::string, Member> members_;
  std::deque<std::string> departed_;
  std::function<void()> joined_;
  std::string trouble_;

  std::string epoch_;
  std::string version_;
  std::int64_t number_ = 0;
  std::uint64_t claimed_ = 0;
  bool is_restoring_ = false;
  bool has_restored_ = false;
  bool has_stopped_ = false;

  /// The instance that had this name, and is known to be dead.
  std::string replaces_;
  bool is_probing_ = false;
  std::optional<Clock::time_point> contested_since_;

  Clock::time_point last_beat_ = Clock::now();
  std::uint64_t beats_ = 0;
  /// Counted as `beats_`: the first after a standstill, the last to end, and the last to say that leases are restored.
  std::uint64_t first_after_pause_ = 0;
  std::uint64_t last_ended_ = 0;
  std::uint64_t last_settling_ = 0;
};

}  // namespace koine::cluster

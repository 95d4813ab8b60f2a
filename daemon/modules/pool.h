#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <optional>

#include "daemon/modules/module.h"
#include "host/owner_activity.h"
#include "host/route_owner.h"

namespace koine {

class IsolatedWorkspace;
class Signal;
class Templates;
struct Settings;

/// The processes of one loading of a module. From `start` until `stop`, one that dies is replaced.
/// `use` and `all_named` are for any thread, and the other methods for one at a time.
class Pool : public std::enable_shared_from_this<Pool> {
  struct Member;
  using MemberRef = std::shared_ptr<Member>;

 public:
  using Limit = Module::Limit;

  /// One process's function or class. The process counts as busy while this lives.
  class Use {
   public:
    Use(MemberRef member, Ref object);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

    KObject* operator->() const { return object_.get(); }

   private:
    MemberRef member_;
    Ref object_;
  };

  Pool(ScriptHost& host, const Settings& settings, Templates& templates, ModuleSource source);

  /// Starts new processes in place of any that it has, and runs the top level in each. Gives the first one's names.
  Value fill(Limit limit);
  void start(Limit limit);
  void stop(Limit limit);
  /// Each process runs its exit hooks, and goes with the last reference to its objects.
  void close(const CallCount& calls, Limit limit);

  /// Where all are being replaced, it waits for the first, or throws why that failed.
  Use use(const std::string& name);
  std::vector<Ref> all_named(const std::string& name);

 private:
  using Lock = std::unique_lock<std::mutex>;

  MemberRef hatch(Limit limit);
  Value run(const MemberRef& member, Limit limit, std::function<Value()> step) const;
  void run_hook(const MemberRef& member, ModuleHook hook, Limit limit) const;
  void let_go(const MemberRef& member, Limit limit) const;
  std::vector<MemberRef> members();
  void replace_the_dead();
  void replace_later(std::uint64_t round, int failures);
  void replace(std::uint64_t round, int failures);
  void wake_callers(const Lock& lock);

  ScriptHost& host_;
  const Settings& settings_;
  Templates& templates_;
  const ModuleSource source_;
  const std::shared_ptr<ModuleLoading> loading_ = std::make_shared<ModuleLoading>(source_.name);
  /// As it was first read, so that all processes run the same.
  std::optional<std::string> code_;

  std::mutex mutex_;
  std::vector<MemberRef> members_;
  std::size_t next_ = 0;
  bool is_started_ = false;
  /// Changes at each `stop`, which calls the replacements off.
  std::uint64_t round_ = 0;
  /// Why the last replacement failed, unless one has succeeded since.
  std::optional<Error> failure_;
  std::list<Signal*> callers_;
};

}  // namespace koine

#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "daemon/guests/view_table.h"
#include "daemon/isolation/checkpoint.h"
#include "daemon/process/settings.h"
#include "host/hosted_workspace.h"
#include "kobject/function_ref.h"
#include "peer/made_for_guest.h"

namespace koine {

class OwnerActivity;
class ScriptHost;

/// One sandbox's rights to the registry and events, and what it holds of them. Thread-safe.
class GuestAccess final : public Checkpoint, public std::enable_shared_from_this<GuestAccess> {
 public:
  struct Terms {
    ScriptHost& host;
    const Settings& settings;
    const std::function<bool(const Value& name)>& is_module;
    const std::function<std::shared_ptr<OwnerActivity>(const KObject& function, std::string_view first_key)>& owner_of;
    /// Of these, `read`, `write`, `call`, `subscribe` and `emit` count.
    TokenScope rights;
    /// Who it is to the scripts that it sets off, and the workspace that those run for.
    Caller caller;
    std::shared_ptr<HostedWorkspace> companion;
    std::weak_ptr<Workspace> sandbox;
    /// Its token, user and workspace.
    std::string name_in_log;
  };

  explicit GuestAccess(Terms terms) : terms_(std::move(terms)), views_(*this) {}

  Ref registry() override;
  Value answer(peer::Link& link, peer::Verb verb, const peer::Values& values) override;

  [[nodiscard]] const Terms& terms() const { return terms_; }
  ViewTable& views() { return views_; }

  /// Runs `write` as an Errand. It stores about `weight` bytes.
  Value edit(std::size_t weight, FunctionRef<Value()> write);
  /// Counts memory that the daemon keeps for the sandbox, until the result goes. Throws past the limit.
  std::shared_ptr<void> reserve(std::size_t bytes);

 private:
  void patch(const Value& path, const Value& steps);
  void listen(peer::Link& link, const std::string& name, std::int64_t id);
  void emit(const std::string& name, const Value& payload);

  const Terms terms_;
  ViewTable views_;
  std::atomic<std::size_t> reserved_ = 0;
};

/// An object of the daemon's that goes into one sandbox.
class GuestObject : public KObject, public peer::MadeForGuest {
 public:
  GuestObject(std::shared_ptr<GuestAccess> access, std::string type_name, Traits traits)
      : KObject("koine", std::move(type_name), traits), access_(std::move(access)) {}

  [[nodiscard]] bool is_for(const Workspace& sandbox) const final {
    return access_->terms().sandbox.lock().get() == &sandbox;
  }

 protected:
  const std::shared_ptr<GuestAccess> access_;
};

}  // namespace koine

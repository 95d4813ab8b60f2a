#include "daemon/modules/common_module.h"

#include "daemon/modules/call_drain.h"
#include "host/attachments.h"
#include "host/local_workspace.h"
#include "host/script_host.h"

namespace koine {
namespace {

class CommonModule final : public Module {
 public:
  CommonModule(ScriptHost& host, ModuleSource source)
      : Module(host, std::move(source)), workspace_(LocalWorkspace::make(host)) {
    workspace_->attachments()->routes().join(std::make_shared<ModuleLoading>(source_.name));
  }

  void initialise(Limit limit) override {
    const Value names = thread_.run(new_activity(), limit, [&host = host_, source = source_, workspace = workspace_] {
      return source.initialise ? source.initialise(host, workspace)
                               : run_top_level(source, read_script(source.entry), *workspace);
    });
    if (!names.is(Value::Type::map)) throw Error(Fault::invalid, "its initialise must give a map of names");
    names_ = names;
  }

  void start(Limit limit) override {
    const auto attachments = workspace_->attachments();
    if (starter_) {
      starter_->stop(Error(Fault::cancelled, "the module is starting again"));
      attachments->routes().begin_restart();
      attachments->end_between(before_start_, after_start_);
    }
    attachments->set_paused(false);
    starter_ = new_activity();
    before_start_ = attachments->latest();
    run_hook(starter_, ModuleHook::start, limit);
    after_start_ = attachments->latest();
    attachments->routes().start();
  }

  void stop(Limit limit) override {
    logging_failure("stop", [&] { run_hook(new_activity(), ModuleHook::stop, limit); });
    workspace_->attachments()->set_paused(true);
  }

  void unload(Limit limit) override {
    workspace_->begin_closing();
    drain_calls({&workspace_->attachments()->calls()}, limit);
    workspace_->stop_work(Error(Fault::cancelled, "the module was unloaded"));
    withdraw(limit, [workspace = workspace_] { workspace->close(); });
  }

 private:
  [[nodiscard]] std::shared_ptr<OwnerActivity> new_activity() const override {
    return workspace_->attachments()->new_activity();
  }

  void run_hook(const std::shared_ptr<Activity>& activity, ModuleHook hook, Limit limit) {
    if (const Ref function = find_hook(names_, hook)) {
      thread_.run(activity, limit, [function] { return call_hook(function); });
    }
  }

  const std::shared_ptr<LocalWorkspace> workspace_;
  /// The last `on_start`, with the attachments that it made.
  std::shared_ptr<Activity> starter_;
  Attachments::Number before_start_ = 0;
  Attachments::Number after_start_ = 0;
};

}  // namespace

std::unique_ptr<Module> make_common_module(ScriptHost& host, ModuleSource source) {
  return std::make_unique<CommonModule>(host, std::move(source));
}

}  // namespace koine

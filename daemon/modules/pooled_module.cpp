#include "daemon/modules/pooled_module.h"

#include <algorithm>

#include "daemon/modules/pool.h"
#include "kobject/declared.h"

namespace koine {
namespace {

/// One of the module's functions or classes. Each use goes to the process that is least busy.
class PooledName final : public KObject {
 public:
  PooledName(std::shared_ptr<Pool> pool, std::string name, const KObject& model)
      : KObject(model.language(), model.type_name(), model.traits()), pool_(std::move(pool)), name_(std::move(name)) {}

  Value call(const Call& call) override {
    const Pool::Use used = use();
    return converts_ ? converting(used->shared_from_this())->call(call) : used->call(call);
  }
  Value construct(const Call& call) override { return use()->construct(call); }
  std::optional<Value> get(const Value& key, Access access, Pass pass) override {
    return use()->get(key, access, pass);
  }
  bool has(const Value& key, Access access) override { return use()->has(key, access); }
  std::vector<Value> keys() override { return use()->keys(); }
  std::vector<std::string> members() override { return use()->members(); }
  std::string display() override { return use()->display(); }

  std::optional<Value> operate(const Operation& operation) override {
    // Its identity is its own, whichever process answers.
    if (operation.what == Operator::hash || operation.what == Operator::equal || operation.what == Operator::not_equal)
      return std::nullopt;
    if (asks_for_converting(operation)) {
      auto twin = std::make_shared<PooledName>(pool_, name_, *this);
      twin->converts_ = true;
      return twin;
    }
    if (operation.what != Operator::instance_check) return use()->operate(operation);
    return std::ranges::any_of(pool_->all_named(name_),
                               [&](const Ref& own) { return own->operate(operation) == true; });
  }

 private:
  Pool::Use use() { return pool_->use(name_); }

  const std::shared_ptr<Pool> pool_;
  const std::string name_;
  bool converts_ = false;
};

class PooledModule final : public Module {
 public:
  PooledModule(ScriptHost& host, const Settings& settings, Templates& templates, const ModuleSource& source)
      : Module(host, source), pool_(std::make_shared<Pool>(host, settings, templates, source)) {}

  void initialise(Limit limit) override {
    const Value models = pool_->fill(limit);
    std::vector<Entry> names;
    for (const auto& [name, model] : models.as_map().entries) {
      names.emplace_back(name, std::make_shared<PooledName>(pool_, name.as_string(), *model.as_object()));
    }
    names_ = Value::map(std::move(names));
  }

  void start(Limit limit) override {
    if (std::exchange(was_stopped_, false)) pool_->fill(limit);
    pool_->start(limit);
  }

  void stop(Limit limit) override {
    was_stopped_ = true;
    logging_failure("stop", [&] { pool_->stop(limit); });
  }

  void unload(Limit limit) override {
    withdraw(limit, [] {});
    pool_->close(*calls_, limit);
  }

 private:
  [[nodiscard]] std::shared_ptr<OwnerActivity> new_activity() const override {
    return std::make_shared<OwnerActivity>(calls_);
  }

  const std::shared_ptr<Pool> pool_;
  const std::shared_ptr<CallCount> calls_ = std::make_shared<CallCount>();
  bool was_stopped_ = false;
};

}  // namespace

std::unique_ptr<Module> make_pooled_module(ScriptHost& host, const Settings& settings, Templates& templates,
                                           const ModuleSource& source) {
  return std::make_unique<PooledModule>(host, settings, templates, source);
}

}  // namespace koine

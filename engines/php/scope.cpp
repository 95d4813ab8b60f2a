#include "engines/php/scope.h"

#include "engines/php/chores.h"
#include "engines/php/convert.h"
#include "engines/php/names.h"
#include "engines/php/native_object.h"
#include "engines/php/program.h"
#include "engines/php/runtime.h"
#include "engines/php/sweep.h"
#include "kobject/path.h"

namespace koine::php {
namespace {

class PhpScope final : public Scope, public std::enable_shared_from_this<PhpScope> {
 public:
  explicit PhpScope(std::shared_ptr<Workspace> workspace) : workspace_(std::move(workspace)) {}

  Value evaluate(const Source& source, Pass pass) override {
    return in_php([&](InPhp& php) {
      if (!source.filename.empty()) define_arguments(php, source.filename);
      return from_php(php, Program::from_source(php, source)->run(php).get(), pass);
    });
  }

  Ref names() override {
    const RealmHold own = realm();
    const std::lock_guard lock(mutex_);
    if (!names_ || names_->realm() != own.get()) names_ = std::make_shared<Names>(own.get());
    return names_;
  }

  std::optional<Value> definition(std::string_view name) override {
    const auto own = used_realm();
    if (!own || !(*own)->may_define(name)) return std::nullopt;
    return enter(own->get(), [&](InPhp& php) { return find_definition(php, name); });
  }

  std::vector<std::string> definitions() override {
    const auto own = used_realm();
    if (!own) return {};
    return enter(own->get(), [&](InPhp&) { return (*own)->definitions(); });
  }

  Value require(std::string_view name) override {
    const auto library = in_php([&](InPhp& php) {
      const Owned path = Owned::text(name);
      const Owned answer = call_glue(php, "load", {&path});
      if (answer.type() != IS_FALSE) return found_by_glue(php, answer, Pass::live);
      throw Error(Fault::not_found,
                  "PHP has no extension '" + std::string(name) + "', and no such file is on its include path");
    });
    return library ? *library : names();
  }

  std::vector<std::string> completions(std::span<const std::string> path) override {
    if (path.empty()) return in_php([](InPhp& php) { return strings_of(call_glue(php, "top_level_words", {})); });
    const auto found = find_at(names(), std::vector<Value>(path.begin(), path.end()), Pass::live);
    return found && found->is(Value::Type::object) ? found->as_object()->members() : std::vector<std::string>();
  }

  /// PHP has no timers or tasks to cancel.
  void close() override {}

  void dissolve() override {
    std::unique_lock lock(mutex_);
    auto ended = std::exchange(realm_, std::nullopt);
    names_ = nullptr;
    lock.unlock();
    if (!ended || !(*ended)->is_set_up() || (*ended)->is_lost()) return;
    Chore unbind = [own = *ended](InPhp& php) {
      if (own->is_lost() || own->holds == 1) return;
      Realm::switch_to(own.get());
      unbind_foreign_objects(php);
    };
    ended.reset();
    do_soon(std::move(unbind));
  }

 private:
  /// `$argv` and `$argc`, for the first file that runs here.
  void define_arguments(InPhp& php, std::string_view filename) const {
    if (find_in(&EG(symbol_table), Owned::text("argv")) != nullptr) return;
    const Owned script = Owned::text(filename);
    const Owned arguments = to_php(php, workspace_->api()->get("args", Access::member, Pass::copy).value_or(Value()));
    call_glue(php, "define_arguments", {&script, &arguments});
  }

  /// A new one where a fatal error has taken the old.
  RealmHold realm() {
    std::unique_lock lock(mutex_);
    const bool was_lost = realm_ && (*realm_)->is_lost();
    if (!realm_ || was_lost) realm_ = make_realm(workspace_, weak_from_this());
    RealmHold own = *realm_;
    lock.unlock();
    if (was_lost) {
      write_output(Stream::err, "PHP has restarted after a fatal error: this workspace's PHP names are gone\n");
    }
    return own;
  }

  std::optional<RealmHold> used_realm() {
    const std::lock_guard lock(mutex_);
    return realm_ && (*realm_)->is_set_up() && !(*realm_)->is_lost() ? realm_ : std::nullopt;
  }

  template <typename Body>
  std::invoke_result_t<Body, InPhp&> in_php(const Body& body) {
    for (;;) {
      const RealmHold own = realm();
      bool has_begun = false;
      try {
        return enter(own.get(), [&](InPhp& php) {
          has_begun = true;
          return body(php);
        });
      } catch (const Error& error) {
        // Another request's fatal error, while this one waited for the lock, is no reason to fail.
        if (has_begun || !own->is_lost() || error.fault() != Fault::not_found) throw;
      }
    }
  }

  std::shared_ptr<Workspace> workspace_;
  std::mutex mutex_;
  std::optional<RealmHold> realm_;
  std::shared_ptr<Names> names_;
};

}  // namespace

std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) {
  return std::make_shared<PhpScope>(std::move(workspace));
}

}  // namespace koine::php

#include "engines/php/scope.h"

#include "engines/php/convert.h"
#include "engines/php/errors.h"
#include "engines/php/memory.h"
#include "engines/php/names.h"
#include "engines/php/native_object.h"
#include "engines/php/output.h"
#include "engines/php/process.h"
#include "engines/php/program.h"
#include "engines/php/proxy.h"
#include "engines/php/runtime.h"
#include "engines/php/sweep.h"
#include "engines/php/syntax.h"
#include "engines/php/template.h"
#include "kobject/path.h"

namespace koine::php {
namespace {

class PhpScope final : public Scope, public std::enable_shared_from_this<PhpScope> {
 public:
  explicit PhpScope(std::shared_ptr<Workspace> workspace) : workspace_(std::move(workspace)) {}

  Value evaluate(const Source& source, Pass pass) override {
    return in_php([&](InPhp& php) {
      const std::string file = source.filename.empty() ? "" : begin_script(php, source.filename);
      const auto program = Program::from_source(php, {.code = source.code, .filename = file});
      const std::string_view space = file.ends_with(".php") ? space_before_tag(source.code) : "";
      if (!space.empty()) php_output_write(space.data(), space.size());
      php.check();
      Owned result = program->run(php);
      const bool is_foreign = result.type() == IS_OBJECT && as_proxy(result.object()) != nullptr;
      // Its destructor is still part of the script.
      if (pass == Pass::discard && !is_foreign) result = {};
      if (EG(exception) != nullptr && php.is_outermost()) handle_uncaught(php);
      php.check();
      return from_php(php, result.get(), pass);
    });
  }

  /// Compiling declares functions and classes, so it is done in a top level that nothing else sees.
  void check(const Source& source) override {
    in_php([&](InPhp&) {
      const TopLevelRef scratch = make_top_level(workspace_, {});
      enter(scratch.get(), [&](InPhp& php) {
        EG(error_reporting) = 0;
        Program::from_source(php, source);
      });
    });
  }

  Ref names() override {
    const TopLevelRef own = top_level();
    const std::lock_guard lock(mutex_);
    if (!names_ || names_->top_level() != own.get()) names_ = std::make_shared<Names>(own.get());
    return names_;
  }

  std::optional<Value> definition(std::string_view name) override {
    const auto own = used_top_level();
    if (!own || !(*own)->may_define(name)) return std::nullopt;
    return enter(own->get(), [&](InPhp& php) { return find_definition(php, name); });
  }

  std::vector<std::string> definitions() override {
    const auto own = used_top_level();
    if (!own) return {};
    return enter(own->get(), [&](InPhp&) { return (*own)->definitions(); });
  }

  Value require(std::string_view name) override {
    const auto library = in_php([&](InPhp& php) { return found_by_glue(php, load_library(php, name), Pass::live); });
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
    auto ended = std::exchange(top_level_, std::nullopt);
    names_ = nullptr;
    lock.unlock();
    if (!ended || !(*ended)->is_set_up() || (*ended)->is_lost()) return;
    Release unbind = [own = *ended](InPhp& php) {
      if (own->is_lost() || (own->references == 1 && !own->pinned)) return;
      TopLevel::switch_to(own.get());
      unbind_foreign_objects(php);
    };
    ended.reset();
    release_soon(std::move(unbind));
  }

 private:
  /// Sets up what PHP gives the file that it starts with, and gives the file's real name, as `__FILE__` has it.
  std::string begin_script(InPhp& php, std::string_view filename) const {
    const Owned script = Owned::text(filename);
    const Owned arguments = to_php(php, workspace_->api()->get("args", Access::member, Pass::copy).value_or(Value()));
    call_glue(php, "describe_script", {&script, &arguments});
    note_script_file(filename);
    if (serves_one_program()) keep_output_buffers(true);
    std::error_code missing;
    std::string real = std::filesystem::canonical(filename, missing);
    if (missing) return std::string(filename);
    zend_hash_str_add_empty_element(&EG(included_files), real.data(), real.size());
    return real;
  }

  /// A new one where a fatal error has taken the old.
  TopLevelRef top_level() {
    std::unique_lock lock(mutex_);
    const bool was_lost = top_level_ && (*top_level_)->is_lost();
    if (!top_level_) top_level_ = take_preloaded(workspace_, weak_from_this());
    if (!top_level_ || was_lost) top_level_ = make_top_level(workspace_, weak_from_this());
    TopLevelRef own = *top_level_;
    lock.unlock();
    if (was_lost) {
      write_output(Stream::err, "PHP has restarted after a fatal error: this workspace's PHP names are gone\n");
    }
    return own;
  }

  std::optional<TopLevelRef> used_top_level() {
    const std::lock_guard lock(mutex_);
    return top_level_ && (*top_level_)->is_set_up() && !(*top_level_)->is_lost() ? top_level_ : std::nullopt;
  }

  template <typename Body>
  std::invoke_result_t<Body, InPhp&> in_php(const Body& body) {
    for (;;) {
      const TopLevelRef own = top_level();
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
  std::optional<TopLevelRef> top_level_;
  std::shared_ptr<Names> names_;
};

}  // namespace

std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) {
  return std::make_shared<PhpScope>(std::move(workspace));
}

}  // namespace koine::php

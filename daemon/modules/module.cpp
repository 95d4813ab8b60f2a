#include "daemon/modules/module.h"

#include <cstring>
#include <fstream>
#include <iterator>

#include "host/local_workspace.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "kobject/registry/transaction.h"
#include "kobject/text.h"

namespace koine {
namespace {

std::string read_script(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw Error(Fault::not_found, "cannot read " + file.string() + ": " + std::strerror(errno));
  std::string code(std::istreambuf_iterator<char>(stream), {});
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; code.starts_with(mark)) code.erase(0, mark.size());
  if (scrub_utf8(code) != code) throw Error(Fault::conversion, file.string() + " is not UTF-8 text");
  return code;
}

Value run_script(const ModuleSource& source, LocalWorkspace& workspace) {
  const auto scope = workspace.scope(source.language);
  wait_for(scope->evaluate({.code = read_script(source.entry), .filename = source.entry.native()}, Pass::discard),
           Pass::discard);
  std::vector<Entry> names;
  for (const std::string& name : scope->definitions()) {
    if (const auto found = name.starts_with('_') ? std::nullopt : scope->definition(name))
      names.emplace_back(name, *found);
  }
  return Value::map(std::move(names));
}

/// Edits the map of a module in one change. Whatever else stands in it stays, since it may be the module's state.
void exchange_names(Node& root, const Value& module, const Map& gone, const Map& come) {
  std::vector<Slot> slots;
  slots.reserve(come.entries.size());
  for (const auto& [name, value] : come.entries) slots.push_back(make_slot(root.tree(), value));
  transact(*root.tree(), [&](Transaction& edits) {
    const Slot* found = root.find(edits.lock(), module);
    if (found == nullptr || found->node == nullptr || found->node->kind() != Kind::map) {
      if (come.entries.empty()) return;
      edits.put(root, module, make_slot(root.tree(), Value::map()));
    }
    Node& names = *root.find(edits.lock(), module)->node;
    bool took_any = false;
    for (const auto& [name, value] : gone.entries) {
      const Slot* standing = names.find(edits.lock(), name);
      if (standing != nullptr && standing->value == value) took_any = edits.erase(names, name);
    }
    for (std::size_t at = 0; at < slots.size(); ++at) edits.put(names, come.entries[at].first, slots[at]);
    if (took_any && names.length(edits.lock()) == 0) edits.erase(root, module);
  });
}

}  // namespace

Module::Module(ScriptHost& host, ModuleSource source)
    : host_(host), source_(std::move(source)), workspace_(LocalWorkspace::make(host)), thread_(host.threads()) {}

std::shared_ptr<Activity> Module::new_activity() const {
  return std::make_shared<Activity>(workspace_, workspace_->root());
}

void Module::initialise(Limit limit) {
  const Value names = thread_.run(new_activity(), limit, [&host = host_, source = source_, workspace = workspace_] {
    return source.initialise ? source.initialise(host, workspace) : run_script(source, *workspace);
  });
  if (!names.is(Value::Type::map)) throw Error(Fault::invalid, "its initialise must give a map of names");
  names_ = names;
}

void Module::publish(const Module* replaced, Limit limit) {
  const Value gone = replaced != nullptr ? replaced->names_ : Value::map();
  thread_.run(new_activity(), limit, [root = host_.registry(), name = source_.name, gone, come = names_] {
    exchange_names(static_cast<Node&>(*root), name, gone.as_map(), come.as_map());
    return Value();
  });
}

void Module::start(Limit limit) {
  const auto attachments = workspace_->attachments();
  if (starter_) {
    starter_->stop(Error(Fault::cancelled, "the module is starting again"));
    attachments->end_between(before_start_, after_start_);
  }
  attachments->set_paused(false);
  starter_ = new_activity();
  before_start_ = attachments->latest();
  call_hook(starter_, "on_start", "onStart", limit);
  after_start_ = attachments->latest();
}

void Module::stop(Limit limit) {
  logging_failure("stop", [&] { call_hook(new_activity(), "on_stop", "onStop", limit); });
  workspace_->attachments()->set_paused(true);
}

void Module::unload(Limit limit) {
  workspace_->begin_closing();
  workspace_->stop_work(Error(Fault::cancelled, "the module was unloaded"));
  // This must happen even where the reload that led here has been cancelled.
  const ActivityFrame shield(std::make_shared<Activity>());
  logging_failure("unload", [&] {
    thread_.run(std::make_shared<Activity>(), limit,
                [root = host_.registry(), name = source_.name, gone = names_, workspace = workspace_] {
                  workspace->close();
                  exchange_names(static_cast<Node&>(*root), name, gone.as_map(), {});
                  return Value();
                });
  });
}

void Module::call_hook(const std::shared_ptr<Activity>& activity, std::string_view name,
                       std::string_view camel_case_name, Limit limit) {
  const Value* hook = names_.as_map().find(name);
  if (hook == nullptr) hook = names_.as_map().find(camel_case_name);
  if (hook == nullptr || !hook->is(Value::Type::object)) return;
  thread_.run(activity, limit, [function = hook->as_object()] {
    return wait_for(function->call({.result = Pass::discard}), Pass::discard);
  });
}

void Module::logging_failure(std::string_view step, const std::function<void()>& body) const {
  try {
    body();
  } catch (...) {
    log(LogLevel::error,
        "the module " + source_.name + " did not " + std::string(step) + " cleanly: " + current_error().report());
  }
}

}  // namespace koine

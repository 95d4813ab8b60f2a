#include "daemon/modules/module.h"

#include <cstring>
#include <fstream>
#include <iterator>

#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "kobject/registry/transaction.h"
#include "kobject/text.h"

namespace koine {
namespace {

/// A module is its node's alone, so in a cluster it cannot take the place of what the other nodes have too.
void check_not_common(const Node& root, const Slot* standing, const Path& path) {
  if (root.tree()->sequencer == nullptr || standing == nullptr || standing->is_local()) return;
  throw Error(Fault::invalid,
              "the cluster's registry has data at " + path_text(path) + ", where a module's name belongs");
}

/// Edits the map of a module in one change. Whatever else stands in it stays, since it may be the module's state.
void exchange_names(Node& root, const Value& module, const Map& gone, const Map& come) {
  std::vector<Slot> slots;
  slots.reserve(come.entries.size());
  for (const auto& [name, value] : come.entries)
    slots.emplace_back(make_slot(root.tree(), value)).locality = Locality::kept;
  transact(*root.tree(), [&](Transaction& edits) {
    const Slot* found = root.find(edits.lock(), module);
    if (found == nullptr || found->node == nullptr || found->node->kind() != Kind::map) {
      if (come.entries.empty()) return;
      check_not_common(root, found, {module});
      Slot map = make_slot(root.tree(), Value::map());
      map.locality = Locality::scaffold;
      edits.put(root, module, std::move(map));
    }
    Node& names = *root.find(edits.lock(), module)->node;
    bool took_any = false;
    for (const auto& [name, value] : gone.entries) {
      const Slot* standing = names.find(edits.lock(), name);
      if (standing != nullptr && standing->value == value) took_any = edits.erase(names, name);
    }
    for (std::size_t at = 0; at < slots.size(); ++at) {
      const Value& name = come.entries[at].first;
      check_not_common(root, names.find(edits.lock(), name), {module, name});
      edits.put(names, name, slots[at]);
    }
    const bool is_common = root.tree()->sequencer != nullptr && !root.find(edits.lock(), module)->is_local();
    if (took_any && !is_common && names.length(edits.lock()) == 0) edits.erase(root, module);
  });
}

}  // namespace

std::string read_script(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw Error(Fault::not_found, "cannot read " + file.string() + ": " + std::strerror(errno));
  std::string code(std::istreambuf_iterator<char>(stream), {});
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; code.starts_with(mark)) code.erase(0, mark.size());
  if (scrub_utf8(code) != code) throw Error(Fault::conversion, file.string() + " is not UTF-8 text");
  return code;
}

Value run_top_level(const ModuleSource& source, std::string_view code, HostedWorkspace& workspace) {
  const auto scope = workspace.scope(source.language);
  wait_for(scope->evaluate({.code = code, .filename = source.entry.native()}, Pass::discard), Pass::discard);
  std::vector<Entry> names;
  for (const std::string& name : scope->definitions()) {
    if (const auto found = name.starts_with('_') ? std::nullopt : scope->definition(name))
      names.emplace_back(name, *found);
  }
  return Value::map(std::move(names));
}

Ref find_hook(const Value& names, ModuleHook hook) {
  const Value* found = names.as_map().find(hook == ModuleHook::start ? "on_start" : "on_stop");
  if (found == nullptr) found = names.as_map().find(hook == ModuleHook::start ? "onStart" : "onStop");
  return found != nullptr && found->is(Value::Type::object) ? found->as_object() : nullptr;
}

Value call_hook(const Ref& function) { return wait_for(function->call({.result = Pass::discard}), Pass::discard); }

Module::Module(ScriptHost& host, ModuleSource source)
    : host_(host), source_(std::move(source)), thread_(host.threads()) {}

void Module::publish(const Module* replaced, Limit limit) {
  const Value gone = replaced != nullptr ? replaced->names_ : Value::map();
  thread_.run(new_activity(), limit, [root = host_.registry(), name = source_.name, gone, come = names_] {
    exchange_names(static_cast<Node&>(*root), name, gone.as_map(), come.as_map());
    return Value();
  });
}

void Module::withdraw(Limit limit, std::function<void()> first) {
  // This must happen even where the reload that led here has been cancelled.
  const ActivityFrame shield(std::make_shared<Activity>());
  logging_failure("unload", [&] {
    thread_.run(std::make_shared<Activity>(), limit,
                [root = host_.registry(), name = source_.name, gone = names_, first = std::move(first)] {
                  first();
                  exchange_names(static_cast<Node&>(*root), name, gone.as_map(), {});
                  return Value();
                });
  });
}

void Module::logging_failure(std::string_view step, const std::function<void()>& body) const {
  koine::logging_failure(LogLevel::error, "the module " + source_.name + " did not " + std::string(step) + " cleanly",
                         body);
}

}  // namespace koine

#include "kobject/registry/patch.h"

#include <algorithm>
#include <array>

#include "kobject/copier.h"
#include "kobject/registry/equality.h"
#include "kobject/registry/placement.h"
#include "kobject/registry/sequencer.h"

namespace koine {
namespace {

using Type = Value::Type;
using Step = PatchOp;
using Verb = PatchOp::Verb;

constexpr std::array<std::string_view, 6> verb_names{"add", "remove", "replace", "move", "copy", "test"};

const std::string& text_member(const Map& step, const char* name) {
  const Value* member = step.find(name);
  if (member == nullptr || !member->is(Type::string))
    throw Error(Fault::invalid, "it needs a string as " + to_text(name));
  return member->as_string();
}

Step parse_step(Node& root, std::span<const Value> base, const Value& source) {
  if (!source.is(Type::map))
    throw Error(Fault::invalid, "it must be a map, not " + std::string(describe(source.type())));
  const Map& members = source.as_map();
  const std::string& name = text_member(members, "op");
  const auto known = std::ranges::find(verb_names, name);
  if (known == verb_names.end()) throw Error(Fault::invalid, "there is no op named " + to_text(name));

  Step step{.verb = static_cast<Verb>(known - verb_names.begin()),
            .path = parse_pointer(base, text_member(members, "path"))};
  if (step.verb == Verb::move || step.verb == Verb::copy) {
    step.from = parse_pointer(base, text_member(members, "from"));
  } else if (step.verb != Verb::remove) {
    const Value* value = members.find("value");
    if (value == nullptr) throw Error(Fault::invalid, "it needs a \"value\"");
    step.value = make_slot(root.tree(), *value);
  }
  return step;
}

class Patcher {
 public:
  Patcher(Transaction& edits, Node& root, std::size_t base_length)
      : edits_(edits), lock_(edits.lock()), root_(root), base_length_(base_length) {}

  void apply(const Step& step) {
    switch (step.verb) {
      case Verb::add:
        return add(step.path, step.value);
      case Verb::remove:
        return remove(step.path);
      case Verb::replace:
        if (!is_document(step.path)) expect(step.path);
        return place(edits_, root_, step.path, step.value);
      case Verb::move:
        return move(step.from, step.path);
      case Verb::copy:
        return add(step.path, copy_of(step.from));
      case Verb::test:
        return test(step.path, step.value);
    }
  }

 private:
  [[nodiscard]] bool is_document(const Path& path) const { return path.size() == base_length_; }

  std::optional<Slot> find(std::span<const Value> path) {
    Reach found = reach(lock_, root_, path);
    if (!found.rest.empty()) throw Error(Fault::invalid, path_text(path) + " is inside a script's object");
    return std::move(found.slot);
  }

  Slot expect(std::span<const Value> path) {
    auto slot = find(path);
    if (!slot) throw Error(Fault::not_found, "there is nothing at " + path_text(path));
    return std::move(*slot);
  }

  Node& holder_of(const Path& path) {
    const auto way = std::span(path).first(path.size() - 1);
    find(path);
    Node* holder = expect(way).node;
    if (holder == nullptr) throw Error(Fault::not_found, "there is no list or map at " + path_text(way));
    return *holder;
  }

  void add(const Path& path, Slot slot) {
    if (is_document(path) || holder_of(path).kind() == Kind::map) return place(edits_, root_, path, std::move(slot));
    Node& list = holder_of(path);
    const auto length = static_cast<std::int64_t>(list.length(lock_));
    const auto index = path.back() == Value("-") ? length : index_in(path.back());
    if (!index || *index > length) throw Error(Fault::not_found, "a list has no place at " + path_text(path));
    edits_.splice(list, *index, 0, {std::move(slot)});
  }

  void remove(const Path& path) {
    if (path.empty()) throw Error(Fault::invalid, "the registry's root cannot be removed");
    expect(path);
    Node& holder = holder_of(path);
    edits_.erase(holder, holder.own_key(lock_, path.back(), Access::either));
  }

  void move(const Path& from, const Path& path) {
    Slot moved = copy_of(from);
    if (from == path) return;
    if (std::ranges::mismatch(from, path).in1 == from.end())
      throw Error(Fault::invalid, "it moves a value into itself");
    remove(from);
    add(path, std::move(moved));
  }

  /// A few steps that copy a value into itself would fill any memory.
  Slot copy_of(const Path& path) {
    if (const std::size_t most = edits_.limits().result_bytes / 2; copied_bytes_ > most) {
      throw Error::past_limit("size of what the patch copies", most, "max-result-bytes, halved");
    }
    return clone(lock_, expect(path), copied_bytes_);
  }

  void test(const Path& path, const Slot& wanted) {
    const auto found = find(path);
    if (!found && !is_document(path))
      throw Error(Fault::test_failed, "the test failed: there is nothing at " + path_text(path));
    Reader reader;
    if (!same_data(reader.copy(lock_, found.value_or(Slot{})), reader.copy(lock_, wanted))) {
      throw Error(Fault::test_failed, "the test failed: another value stands at " + path_text(path));
    }
  }

  Transaction& edits_;
  const InTree& lock_;
  Node& root_;
  std::size_t base_length_;
  std::size_t copied_bytes_ = 0;
};

/// Runs `body` for each index, and says which step an error belongs to.
void for_each_step(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::size_t index = 0;
  try {
    for (; index < count; ++index) body(index);
  } catch (const Error& error) {
    if (error.is_stop()) throw;
    throw Error(error.fault(), "step " + std::to_string(index) + " of the patch: " + error.what());
  }
}

}  // namespace

Path parse_pointer(std::span<const Value> base, const std::string& pointer) {
  const auto malformed = [&](const char* why) {
    return Error(Fault::invalid, "the pointer " + to_text(pointer) + why);
  };
  if (!pointer.empty() && pointer.front() != '/') throw malformed(" must start with a slash");
  Path path(base.begin(), base.end());
  for (std::size_t at = 0; at < pointer.size();) {
    std::string key;
    for (++at; at < pointer.size() && pointer[at] != '/'; ++at) {
      if (pointer[at] != '~') {
        key += pointer[at];
        continue;
      }
      const char escaped = pointer[++at];
      if (escaped != '0' && escaped != '1') throw malformed(" has a ~ that is not followed by 0 or 1");
      key += escaped == '0' ? '~' : '/';
    }
    path.emplace_back(std::move(key));
  }
  return path;
}

void apply_patch(Node& root, std::span<const Value> base, const Value& steps) {
  const Value list = expand(steps, Pass::copy);
  if (!list.is(Type::list)) {
    throw Error(Fault::invalid, "a patch is a list of steps, not " + std::string(describe(list.type())));
  }
  const auto& sources = list.as_list().items;
  std::vector<Step> parsed;
  for_each_step(sources.size(), [&](std::size_t index) { parsed.push_back(parse_step(root, base, sources[index])); });
  if (Sequencer* const sequencer = root.tree()->sequencer) {
    sequencer->write({.verb = Write::Verb::patch,
                      .node = root.share(),
                      .path = Path(base.begin(), base.end()),
                      .steps = std::move(parsed)});
  } else {
    transact(*root.tree(), [&](Transaction& edits) { apply_steps(edits, root, base.size(), parsed); });
  }
}

void apply_steps(Transaction& edits, Node& root, std::size_t base_length, std::span<const PatchOp> steps) {
  Patcher patcher(edits, root, base_length);
  for_each_step(steps.size(), [&](std::size_t index) { patcher.apply(steps[index]); });
}

}  // namespace koine

#include "kobject/remembering_scope.h"

namespace koine {
namespace {

// Clients may ask for any name at all.
constexpr std::size_t most_remembered_names = 1024;
constexpr std::size_t longest_remembered_name = 128;

/// Has a cache line to itself, since every use of a bare name reads it.
alignas(64) std::atomic<std::uint32_t> edition_of_names = 0;

}  // namespace

const std::atomic<std::uint32_t>& RememberingScope::edition() { return edition_of_names; }

void RememberingScope::begin_edition() { ++edition_of_names; }

std::optional<Value> RememberingScope::definition(std::string_view name) {
  std::optional<Ref> known = recall_definition(name);
  if (!known) return find_definition(name);
  if (!*known) return std::nullopt;
  return *std::move(known);
}

std::optional<Ref> RememberingScope::recall_definition(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = definitions_.find(name);
  if (found == definitions_.end()) return std::nullopt;
  return found->second;
}

void RememberingScope::remember_definition(std::string_view name, Ref function) {
  if (name.size() > longest_remembered_name) return;
  const std::lock_guard lock(mutex_);
  if (definitions_.size() >= most_remembered_names) {
    definitions_.clear();
    begin_edition();
  }
  definitions_.emplace(name, std::move(function));
}

void RememberingScope::forget_definitions() {
  const std::lock_guard lock(mutex_);
  if (definitions_.empty()) return;
  definitions_.clear();
  begin_edition();
}

Ref RememberingScope::recall_foreign(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = foreign_.find(name);
  return found != foreign_.end() && found->second.edition == edition_of_names ? found->second.function.lock() : nullptr;
}

void RememberingScope::remember_foreign(std::string_view name, const Ref& function, std::uint32_t found_in) const {
  const std::lock_guard lock(mutex_);
  if (foreign_.size() >= most_remembered_names) foreign_.clear();
  foreign_.insert_or_assign(std::string(name), Foreign{.function = function, .edition = found_in});
}

}  // namespace koine

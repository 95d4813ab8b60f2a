#include "daemon/session/handle_table.h"

#include <algorithm>
#include <charconv>

#include "daemon/session/services.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

/// Null where there is none with that number, or it was released.
auto* held_handle(auto& handles, std::uint64_t number) {
  const auto found = std::ranges::lower_bound(handles, number, {}, [](const auto& handle) { return handle.number; });
  return found != handles.end() && found->number == number && found->object ? &*found : nullptr;
}

}  // namespace

void HandleTable::write(std::string& out, const Value& value) {
  std::vector<std::uint64_t> minted;
  try {
    write_value(out, value, [this, &minted](const Ref& object) {
      return services_.instance + "-" + std::to_string(minted.emplace_back(mint(object)));
    });
  } catch (...) {
    for (const std::uint64_t number : minted) release_number(number);
    throw;
  }
}

std::uint64_t HandleTable::mint(const Ref& object) {
  const std::size_t limit = services_.settings.limits.handles;
  const std::lock_guard lock(mutex_);
  if (closed_) throw Error(Fault::not_found, "the workspace has ended, so it can hold no handle");
  if (held_ >= limit) throw Error::past_limit("number of handles in this workspace", limit, "max-handles");
  handles_.push_back({.number = ++services_.handles_ever, .object = object});
  ++held_;
  ++services_.handles;
  return handles_.back().number;
}

std::uint64_t HandleTable::number_in(const std::string& id) const {
  const std::size_t start = services_.instance.size() + 1;
  if (id.size() <= start || !id.starts_with(services_.instance) || id[start - 1] != '-' || id[start] == '0') return 0;
  std::uint64_t number = 0;
  const char* const end = id.data() + id.size();
  return std::from_chars(id.data() + start, end, number).ptr == end ? number : 0;
}

Ref HandleTable::find(const std::string& id) const {
  const std::uint64_t number = number_in(id);
  const std::lock_guard lock(mutex_);
  if (const Handle* const found = held_handle(handles_, number)) return found->object;
  const char* const cause = id.starts_with(services_.instance) ? "it was released, or belongs to another workspace"
                                                               : "this run of the daemon did not send it";
  throw Error(Fault::not_found, "there is no handle '" + id.substr(0, 200) + "': " + cause);
}

void HandleTable::release(const std::string& id) { release_number(number_in(id)); }

void HandleTable::release_number(std::uint64_t number) {
  Ref released;
  const std::lock_guard lock(mutex_);
  Handle* const found = held_handle(handles_, number);
  if (found == nullptr) return;
  released.swap(found->object);
  --services_.handles;
  if (--held_ >= handles_.size() / 2) return;
  std::erase_if(handles_, [](const Handle& handle) { return !handle.object; });
  handles_.shrink_to_fit();
}

void HandleTable::keep(std::shared_ptr<const Value> value) {
  const std::lock_guard lock(mutex_);
  if (!closed_) kept_.insert(std::move(value));
}

void HandleTable::let_go(const std::shared_ptr<const Value>& value) {
  const std::lock_guard lock(mutex_);
  kept_.erase(value);
}

void HandleTable::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const auto released = std::exchange(handles_, {});
  const auto kept = std::exchange(kept_, {});
  services_.handles -= held_.exchange(0);
  lock.unlock();
}

std::size_t HandleTable::size() const { return held_; }

}  // namespace koine

#include "daemon/live/stored_cursors.h"

#include <algorithm>
#include <charconv>

#include "store/encoding.h"
#include "store/store.h"

namespace koine {
namespace {

// A record of a run is null while it lasts. A power cut or a restored copy may take its last commits back, and their
// numbers are then given out again, so the next run writes in it which was the last to survive.
constexpr const char* run_kind = "run";
constexpr const char* observed_kind = "observed";
constexpr std::size_t most_runs = 100;

bool is_stored(const Path& path) { return std::ranges::all_of(path, stored::can_store); }

std::optional<std::uint64_t> sealed_commit(std::string_view cursor, std::string_view seal) {
  if (!cursor.ends_with(seal)) return std::nullopt;
  cursor.remove_suffix(seal.size());
  const std::size_t mark = cursor.find('.');
  if (mark == std::string_view::npos) return std::nullopt;
  std::uint64_t commit = 0;
  const auto [end, problem] = std::from_chars(cursor.begin() + mark + 1, cursor.end(), commit);
  return problem == std::errc() && end == cursor.end() ? std::optional(commit) : std::nullopt;
}

}  // namespace

std::vector<Path> StoredCursors::recall() {
  const std::lock_guard lock(mutex_);
  std::vector<Path> paths;
  for (const auto& [name, path] : store_.list(observed_kind)) {
    if (path.is(Value::Type::list)) {
      kept_.insert(name);
      paths.push_back(path.as_list().items);
    } else {
      store_.erase(observed_kind, name);
    }
  }
  store_.keep_history(!kept_.empty());
  return paths;
}

void StoredCursors::begin_run(std::uint64_t last_commit) {
  for (const auto& [instance, end] : store_.list(run_kind)) {
    const bool has_end = end.is(Value::Type::integer);
    ends_[instance] = has_end ? end.as_integer() : last_commit;
    if (!has_end) store_.put(run_kind, instance, last_commit);
  }
  while (ends_.size() > most_runs) {
    const auto oldest = std::ranges::min_element(ends_, {}, [](const auto& run) { return run.second; });
    store_.erase(run_kind, ends_.extract(oldest).key());
  }
  const std::lock_guard lock(mutex_);
  has_begun_ = true;
}

std::optional<std::string> StoredCursors::seal_of(const Path& path) {
  if (!is_stored(path)) return std::nullopt;
  return "-" + std::to_string(stored::checksum({stored::encode(Value::list(path))}));
}

void StoredCursors::keep(const Path& path) {
  const std::lock_guard lock(mutex_);
  if (!has_begun_ || !is_stored(path)) return;
  std::string name = stored::encode(Value::list(path));
  try {
    if (!is_run_kept_) store_.put(run_kind, instance_, {});
    is_run_kept_ = true;
    if (!kept_.contains(name)) store_.put(observed_kind, name, Value::list(path));
  } catch (const Error& error) {
    // On a full disk the client can still observe. After a restart it would get a fresh value.
    if (error.fault() == Fault::unavailable) return;
    throw;
  }
  kept_.insert(std::move(name));
  store_.keep_history(true);
}

void StoredCursors::forget(const Path& path) {
  const std::lock_guard lock(mutex_);
  if (kept_.empty() || !is_stored(path)) return;
  const std::string name = stored::encode(Value::list(path));
  kept_.erase(name);
  store_.erase(observed_kind, name);
  store_.keep_history(!kept_.empty());
}

std::optional<std::uint64_t> StoredCursors::commit_in(std::string_view cursor, std::string_view seal) const {
  const auto run = ends_.find(cursor.substr(0, cursor.find('-')));
  const auto commit = sealed_commit(cursor, seal);
  return run != ends_.end() && commit && *commit <= run->second ? commit : std::nullopt;
}

std::optional<std::uint64_t> StoredCursors::shared_commit_in(std::string_view cursor, std::string_view seal) const {
  return store_.is_shared() ? sealed_commit(cursor, seal) : std::nullopt;
}

}  // namespace koine

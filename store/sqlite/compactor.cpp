#include "store/sqlite/compactor.h"

#include <algorithm>

#include "kobject/log.h"

namespace koine::stored {
namespace {

/// So that a small registry is not written again and again.
constexpr std::size_t tolerated_bytes = std::size_t{256} << 10U;
constexpr std::size_t least_part = std::size_t{1} << 20U;
constexpr std::chrono::seconds rest_after_failure{5};

}  // namespace

Compactor::Compactor(StateFile& file, Node& root, const Transient& transient)
    : file_(file), root_(root), transient_(transient), appended_(file.bytes_after(0)) {
  for (const auto& [commit, bytes] : file.snapshots()) {
    bases_.push_back({.commit = commit, .bytes = bytes, .position = appended_ - file.bytes_after(commit)});
  }
}

void Compactor::note_appended(std::uint64_t last_commit, std::size_t bytes) {
  last_commit_ = last_commit;
  appended_ += bytes;
}

bool Compactor::step(std::size_t history_bytes) {
  if (std::chrono::steady_clock::now() < next_try_) return false;
  try {
    if (!unfinished_ && is_due()) {
      file_.drop_snapshots_from(bases_.back().commit + 1);
      unfinished_ = {.snapshot = take_snapshot(root_, transient_), .position = appended_};
    }
    // It may include commits that are still on their way here, and the file must have no gap before it.
    if (unfinished_ && unfinished_->snapshot.commit <= last_commit_) write_part();
    drop_outdated(history_bytes);
  } catch (...) {
    log(LogLevel::warn, std::string("the state file cannot be compacted now: ") + current_error().what());
    next_try_ = std::chrono::steady_clock::now() + rest_after_failure;
    make_room();
  }
  return unfinished_.has_value();
}

bool Compactor::is_due() const {
  const Base& latest = bases_.back();
  const std::size_t size = latest.bytes + (appended_ - latest.position);
  return last_commit_ > latest.commit && size > tolerated_bytes &&
         size - tolerated_bytes > 2 * estimate_snapshot(root_, transient_);
}

void Compactor::write_part() {
  auto& [snapshot, position, written] = *unfinished_;
  // It keeps ahead of the commits that come meanwhile.
  const std::size_t owed = 2 * (appended_ - position);
  const std::string_view part =
      std::string_view(snapshot.edits).substr(written, std::max(owed, written + least_part) - written);
  written += part.size();
  const bool is_last = written == snapshot.edits.size();
  file_.add_to_snapshot(snapshot.commit, part, is_last);
  if (!is_last) return;
  bases_.push_back(
      {.commit = snapshot.commit, .bytes = written, .position = appended_ - file_.bytes_after(snapshot.commit)});
  unfinished_.reset();
}

void Compactor::drop_outdated(std::size_t history_bytes) {
  auto base = bases_.begin();
  while (base + 1 != bases_.end() && appended_ - (base + 1)->position >= history_bytes) ++base;
  if (base == bases_.begin()) return;
  file_.drop_before(base->commit);
  bases_.erase(bases_.begin(), base);
  file_.shrink();
}

void Compactor::make_room() {
  unfinished_.reset();
  try {
    file_.empty_log();
    file_.drop_snapshots_from(bases_.back().commit + 1);
    drop_outdated(0);
  } catch (const Error& error) {
    log(LogLevel::debug, std::string("no room can be made in the state file: ") + error.what());
  }
}

}  // namespace koine::stored

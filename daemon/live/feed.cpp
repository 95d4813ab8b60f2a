#include "daemon/live/feed.h"

#include <algorithm>
#include <charconv>

#include "store/store.h"

namespace koine {

Feed::Feed(const Identity& identity, History& history, const StoredCursors& stored,
           std::function<void(Feed&)> when_useless)
    : number_(identity.number),
      cursor_stem_(identity.instance + "-" + std::to_string(identity.number) + "-"),
      seal_(identity.seal),
      history_(history),
      stored_(stored),
      when_useless_(std::move(when_useless)) {}

void Feed::start(const Ref& root, Path path) {
  path_ = path;
  mirror_ = Mirror::start(root, std::move(path), [weak = weak_from_this()](const Revision& revision) {
    if (const auto self = weak.lock()) self->publish(revision);
  });
}

std::uint64_t Feed::add(Reader& reader) {
  const std::lock_guard lock(mutex_);
  readers_.insert(&reader);
  first_unread_.reset();
  return published_;
}

void Feed::remove(Reader& reader) {
  const std::lock_guard lock(mutex_);
  readers_.erase(&reader);
}

Mirror::Snapshot Feed::snapshot() {
  Mirror::Snapshot now = mirror_->snapshot();
  if (is_known_plain() || now.hooked || holds_objects(now.value)) return now;
  const std::lock_guard lock(mutex_);
  found_plain_ = now.revision;
  return now;
}

bool Feed::is_plain() {
  if (!is_known_plain() && !hooked()) snapshot();
  return is_known_plain();
}

bool Feed::is_known_plain() {
  const std::lock_guard lock(mutex_);
  return found_plain_ && *found_plain_ >= last_not_plain_;
}

std::string Feed::cursor(std::uint64_t revision, std::optional<std::uint64_t> commit) const {
  std::string text = cursor_stem_ + std::to_string(revision);
  if (commit && seal_) text.append(".").append(std::to_string(*commit)).append(*seal_);
  return text;
}

std::optional<std::uint64_t> Feed::revision_in(std::string_view cursor) const {
  if (cursor.starts_with(cursor_stem_)) {
    std::uint64_t revision = 0;
    const auto [end, problem] = std::from_chars(cursor.begin() + cursor_stem_.size(), cursor.end(), revision);
    const bool is_whole = end == cursor.end() || (*end == '.' && seal_ && cursor.ends_with(*seal_));
    return problem == std::errc() && is_whole ? std::optional(revision) : std::nullopt;
  }
  const auto commit = seal_ ? stored_.commit_in(cursor, *seal_) : std::nullopt;
  if (!commit) return std::nullopt;
  const auto later = std::ranges::upper_bound(past_, *commit, {}, &Moment::commit);
  return later == past_.begin() ? std::nullopt : std::optional(std::prev(later)->revision);
}

std::optional<std::vector<UpdateRef>> Feed::since(std::string_view cursor, std::uint64_t last) const {
  const auto revision = revision_in(cursor);
  return revision ? history_.between(number_, *revision, last) : std::nullopt;
}

bool Feed::names_shared_commit(std::string_view cursor) const {
  return seal_ && stored_.shared_commit_in(cursor, *seal_);
}

std::optional<std::vector<UpdateRef>> Feed::rebuild_since(std::string_view cursor, const Mirror::Snapshot& now) const {
  const auto missed = now.commit
                          ? stored_.store().changes(path_, *stored_.shared_commit_in(cursor, *seal_), *now.commit)
                          : std::nullopt;
  if (!missed) return std::nullopt;
  std::vector<UpdateRef> updates;
  updates.reserve(missed->size());
  for (const Revision& revision : *missed) {
    // No feed has had these revisions, so their cursors go by the commit alone.
    const std::string rebuilt = "0." + std::to_string(*revision.commit) + *seal_;
    updates.push_back(std::make_shared<const Update>(number_, now.revision + 1, false, false,
                                                     Notice::change(rebuilt, revision.steps)));
  }
  return updates;
}

void Feed::publish(const Revision& revision) {
  const auto update =
      std::make_shared<const Update>(number_, revision.number, revision.hooked, revision.skipped,
                                     Notice::change(cursor(revision.number, revision.commit), revision.steps));
  const auto place = history_.record(update);
  std::unique_lock lock(mutex_);
  published_ = revision.number;
  if (!update->is_plain()) last_not_plain_ = published_;
  tell_audience(readers_, update);
  if (in_history_ && revision.commit) past_.push_back({.commit = *revision.commit, .revision = revision.number});
  if (!readers_.empty() || in_history_) return;
  if (!first_unread_) first_unread_ = place;
  if (place && history_.still_holds(*first_unread_)) return;
  lock.unlock();
  when_useless_(*this);
}

}  // namespace koine

#include "daemon/live/feed.h"

#include <charconv>

namespace koine {

Feed::Feed(const Identity& identity, History& history, std::function<void(Feed&)> when_useless)
    : number_(identity.number),
      cursor_stem_(identity.instance + "-" + std::to_string(identity.number) + "-"),
      history_(history),
      when_useless_(std::move(when_useless)) {}

void Feed::start(const Ref& root, Path path) {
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

std::optional<std::vector<UpdateRef>> Feed::since(std::string_view cursor, std::uint64_t last) const {
  if (!cursor.starts_with(cursor_stem_)) return std::nullopt;
  std::uint64_t revision = 0;
  const auto [end, problem] = std::from_chars(cursor.begin() + cursor_stem_.size(), cursor.end(), revision);
  if (problem != std::errc() || end != cursor.end()) return std::nullopt;
  return history_.between(number_, revision, last);
}

void Feed::publish(const Revision& revision) {
  const auto update = std::make_shared<const Update>(number_, revision.number, revision.hooked, revision.skipped,
                                                     Notice::change(cursor(revision.number), revision.steps));
  const auto place = history_.record(update);
  std::unique_lock lock(mutex_);
  published_ = revision.number;
  if (!update->is_plain()) last_not_plain_ = published_;
  for (Reader* reader : readers_) reader->take(update);
  if (!readers_.empty()) return;
  if (!first_unread_) first_unread_ = place;
  if (place && history_.still_holds(*first_unread_)) return;
  lock.unlock();
  when_useless_(*this);
}

}  // namespace koine

#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/live/audience.h"
#include "daemon/live/history.h"
#include "daemon/live/stored_cursors.h"

namespace koine {

/// The changes at one path, for all the clients that observe it. Thread-safe.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  class Reader {
   public:
    virtual ~Reader() = default;
    /// In order, on the writer's thread. It must not wait, enter an engine or leave the feed.
    virtual void take(const UpdateRef& update, Flush flush) = 0;
    /// `take` is about to be called.
    virtual void prefetch() const = 0;
  };

  struct Identity {
    /// Never the same for two feeds of one run.
    std::uint64_t number;
    /// That of the daemon's run.
    std::string instance;
    /// As `StoredCursors::seal_of`.
    std::optional<std::string> seal{};
  };

  /// `when_useless` is called by a writer once the feed has no reader, and those that left could no longer resume.
  Feed(const Identity& identity, History& history, const StoredCursors& stored,
       std::function<void(Feed&)> when_useless);

  // These may enter engines.
  void start(const Ref& root, Path path);
  Mirror::Snapshot snapshot();
  /// Whether the value is free of scripts' objects. It is read only where a change may have brought one in.
  bool is_plain();
  void stop() { mirror_->cancel(); }

  [[nodiscard]] bool hooked() const { return mirror_->hooked(); }

  /// Before `start`, while the store is loaded: it has come to that commit, and later ones are history until
  /// `end_history`. The cursors that earlier runs gave out for them then work.
  void begin_history(std::uint64_t commit) {
    past_ = {{.commit = commit, .revision = 0}};
    in_history_ = true;
  }
  void end_history() { in_history_ = false; }

  /// Gives the number of the last update that the reader will not get. It must be removed before it goes.
  std::uint64_t add(Reader& reader);
  void remove(Reader& reader);

  [[nodiscard]] std::string cursor(std::uint64_t revision, std::optional<std::uint64_t> commit) const;
  /// The updates after `cursor` and up to `last`, if it is this feed's and all are still kept.
  [[nodiscard]] std::optional<std::vector<UpdateRef>> since(std::string_view cursor, std::uint64_t last) const;
  /// In a cluster: whether `cursor` names a commit, which may be another node's and so lie ahead of this one.
  [[nodiscard]] bool names_shared_commit(std::string_view cursor) const;
  /// For such a cursor: the updates after it and up to `now`, if this node can still work them out. Each has the number
  /// that follows `now`.
  [[nodiscard]] std::optional<std::vector<UpdateRef>> rebuild_since(std::string_view cursor,
                                                                    const Mirror::Snapshot& now) const;

 private:
  struct Moment {
    std::uint64_t commit;
    std::uint64_t revision;
  };

  [[nodiscard]] std::optional<std::uint64_t> revision_in(std::string_view cursor) const;
  bool is_known_plain();
  void publish(const Revision& revision);

  const std::uint64_t number_;
  const std::string cursor_stem_;
  const std::optional<std::string> seal_;
  History& history_;
  const StoredCursors& stored_;
  const std::function<void(Feed&)> when_useless_;
  Path path_;
  std::shared_ptr<Mirror> mirror_;
  /// Both are fixed before the first client comes.
  std::vector<Moment> past_;
  bool in_history_ = false;

  std::mutex mutex_;
  Audience<Reader> readers_;
  std::uint64_t published_ = 0;
  /// The last revision whose value was found to be plain, and the last whose update was not.
  std::optional<std::uint64_t> found_plain_;
  std::uint64_t last_not_plain_ = 0;
  /// The place in the history of the first update since the last reader left.
  std::optional<std::uint64_t> first_unread_;
};

}  // namespace koine

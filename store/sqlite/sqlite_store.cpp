#include "store/sqlite/sqlite_store.h"

#include <thread>

#include "kobject/log.h"
#include "kobject/registry/ledger.h"
#include "store/encoding.h"
#include "store/sqlite/compactor.h"
#include "store/sqlite/unstored_places.h"
#include "store/sqlite/write_queue.h"

namespace koine::stored {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration least_rest_without_room = 100ms;
/// As a multiple of the time that a failed try took.
constexpr int rest_without_room = 4;
/// Leaves the disk half of the second that `--state-sync second` may lose.
constexpr auto longest_unsynced = 500ms;

class SqliteStore final : public Store, private Ledger {
 public:
  SqliteStore(const Ref& registry, Transient transient, SqliteStoreSettings settings)
      : Store(registry, std::move(transient)), settings_(std::move(settings)) {
    naming_the_file([&] { restore_records(file_.emplace(settings_.file).read_records()); });
  }

  void load(const Loading& loading) override {
    naming_the_file([&] {
      replay(loading);
      compactor_.emplace(*file_, root(), transient());
      file_->start_log(settings_.syncs_each_write ? Sync::each_write : Sync::when_asked);
    });
    // That commit must reach the file whole, or what it drops would be back once the path is no longer transient.
    start_hearing(Transient::nothing());
    drop_unstored(root(), transient());
    start_hearing(transient());
    writer_ = std::thread([this] { keep_writing(); });
  }

  void keep_history(bool keeps) override { keeps_history_ = keeps; }

  bool has_stored(std::span<const Value> path) override { return !unstored_.may_touch(path, durability().mark()); }

  bool close() override {
    queue_.close();
    writer_.join();
    return group_.empty();
  }

 private:
  void describe(const InTree& lock, const Edit& edit, std::string& draft) override {
    const std::size_t before = draft.size();
    put_edit(draft, lock, edit, *left_out_);
    // A new function changes no data, so a module can start on a full disk.
    const bool adds_hole =
        edit.count == 0 && edit.node->kind() == Kind::map && edit.spare.front().holds_script_object();
    if (draft.size() != before && !adds_hole) queue_.check_room();
  }

  void commit(const InTree&, std::uint64_t number, std::string_view draft) override {
    queue_.add_commit(number, draft);
  }

  void pace() override {
    if (is_writing_) queue_.pace();
  }

  [[nodiscard]] bool leaves_out(const InTree& lock, std::span<const Value> path) const override {
    return holds_transient(lock, root(), path, transient());
  }

  void keep_record(const std::string& kind, const std::string& name, const Value* data) override {
    if (data != nullptr) queue_.check_room();
    queue_.add_record({.kind = kind, .name = name, .data = data ? std::optional(encode(*data)) : std::nullopt});
  }

  void naming_the_file(const std::function<void()>& step) {
    try {
      step();
    } catch (...) {
      file_.reset();
      throw Error(Fault::invalid,
                  "cannot use the state file " + settings_.file.string() + ": " + current_error().what());
    }
  }

  void replay(const Loading& loading) {
    std::size_t bytes_left = file_->bytes_after(0);
    bool in_history = false;
    const std::uint64_t last = file_->replay(root(), [&](std::uint64_t reached, std::size_t group_bytes) {
      bytes_left -= group_bytes;
      if (bytes_left < settings_.history_bytes && !std::exchange(in_history, true)) loading.before_history(reached);
    });
    if (!in_history) loading.before_history(last);
    loading.after_history(last);
  }

  void start_hearing(const Transient& left_out) {
    const InTree lock = root().lock();
    left_out_ = &left_out;
    root().tree()->ledger = this;
  }

  void keep_writing() {
    is_writing_ = true;
    std::optional<Clock::time_point> next_turn;
    for (bool is_open = true; is_open;) {
      queue_.wait(next_turn);
      const auto start = Clock::now();
      is_open = queue_.take(group_);
      if (!write_group()) {
        next_turn = Clock::now() + std::max(least_rest_without_room, rest_without_room * (Clock::now() - start));
      } else if (is_open && compactor_->step(keeps_history_ ? settings_.history_bytes : 0)) {
        next_turn = start;
      } else {
        next_turn = sync_due_;
      }
    }
    file_.reset();
    if (group_.empty()) return durability().note_failure("the daemon is stopping");
    log(LogLevel::error, "the last writes, which no client was told of, are not in " + settings_.file.string());
  }

  bool write_group() {
    auto cause = try_writing();
    if (cause) {
      compactor_->make_room();
      cause = try_writing();
    }
    if (cause) {
      report_failure(*cause);
      return false;
    }
    if (std::exchange(is_failing_, false)) {
      log(LogLevel::info, "the state file " + settings_.file.string() + " takes writes again");
      queue_.refuse(std::nullopt);
      unstored_.clear();
    }
    durability().note_stored(group_.mark);
    return true;
  }

  /// Gives the cause of a failure.
  std::optional<std::string> try_writing() try {
    if (!group_.empty()) {
      file_->append(group_.last_commit, group_.commits, group_.records);
      compactor_->note_appended(group_.last_commit, group_.commits.size());
      std::string().swap(group_.commits);
      group_.records.clear();
      noted_bytes_ = 0;
      if (!settings_.syncs_each_write && !sync_due_) sync_due_ = Clock::now() + longest_unsynced;
    }
    if (sync_due_ && Clock::now() >= *sync_due_) {
      file_->sync();
      sync_due_.reset();
    }
    return std::nullopt;
  } catch (...) {
    return current_error().what();
  }

  void report_failure(const std::string& cause) {
    if (!std::exchange(is_failing_, true)) {
      log(LogLevel::error, "writes are refused until " + settings_.file.string() + " can be written: " + cause);
    }
    queue_.refuse(cause);
    queue_.take(group_);
    const std::size_t noted = std::exchange(noted_bytes_, group_.commits.size());
    unstored_.add(std::string_view(group_.commits).substr(noted), group_.mark);
    durability().note_failure(cause);
  }

  const SqliteStoreSettings settings_;
  /// Guarded by the tree's lock.
  const Transient* left_out_ = nullptr;
  std::atomic<bool> keeps_history_ = false;
  std::atomic<bool> is_writing_ = false;
  WriteQueue queue_{durability()};
  UnstoredPlaces unstored_;
  std::thread writer_;

  // That thread's, once it runs.
  std::optional<StateFile> file_;
  std::optional<Compactor> compactor_;
  /// Taken from the queue, and not yet written.
  Group group_;
  /// How much of its commits `unstored_` knows.
  std::size_t noted_bytes_ = 0;
  std::optional<Clock::time_point> sync_due_;
  bool is_failing_ = false;
};

}  // namespace
}  // namespace koine::stored

namespace koine {

std::unique_ptr<Store> open_sqlite_store(const Ref& registry, Transient transient,
                                         const SqliteStoreSettings& settings) {
  return std::make_unique<stored::SqliteStore>(registry, std::move(transient), settings);
}

}  // namespace koine

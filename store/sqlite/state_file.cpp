#include "store/sqlite/state_file.h"

#include "store/edits.h"
#include "store/encoding.h"

namespace koine::stored {
namespace {

using Row = Database::Row;

constexpr std::size_t longest_row = std::size_t{1} << 20U;
/// Of 4 KiB. Fewer free pages than this are simply used again.
constexpr std::int64_t pages_worth_returning = 4096;

std::int64_t as_column(std::uint64_t commit) { return static_cast<std::int64_t>(commit); }

std::int64_t row_checksum(const Value& first, const Value& second, std::string_view data) {
  return checksum({encode(first), encode(second), data});
}

Error wrong_checksum(const std::string& table) { return damage("a row of " + table + " does not match its checksum"); }

}  // namespace

StateFile::StateFile(const std::filesystem::path& file) : claim_(file), database_(file) {
  database_.fold_log_at_close(!claim_.has_log());
  // With this the log needs no shared memory, and so no third file.
  database_.run("PRAGMA locking_mode = EXCLUSIVE");
  if (database_.integer("PRAGMA page_count") == 0) create();
  check_version(database_.integer("PRAGMA user_version"));
  database_.run("PRAGMA quick_check(1)", {}, [](const Row& row) {
    const std::string_view verdict = row.bytes(0);
    if (verdict != "ok") throw damage(std::string(verdict.substr(verdict.rfind('\n') + 1)));
  });
}

void StateFile::create() {
  database_.run("PRAGMA auto_vacuum = INCREMENTAL");
  database_.transact([&] {
    database_.run("PRAGMA application_id = " + std::to_string(application_id));
    database_.run("PRAGMA user_version = " + std::to_string(format_version));
    const std::string columns =
        " (id INTEGER PRIMARY KEY, last_commit INTEGER, is_last INTEGER, checksum INTEGER, data BLOB)";
    database_.run("CREATE TABLE snapshots" + columns);
    database_.run("CREATE TABLE commits" + columns);
    database_.run("CREATE TABLE records (kind BLOB, name BLOB, checksum INTEGER, data BLOB, PRIMARY KEY (kind, name))");
    add_rows("snapshots", 0, "", true);
  });
}

std::vector<StateFile::SnapshotEntry> StateFile::snapshots() {
  std::vector<SnapshotEntry> found;
  database_.run("SELECT last_commit, sum(length(data)) FROM snapshots GROUP BY 1 HAVING max(is_last) ORDER BY 1", {},
                [&](const Row& row) { found.emplace_back(row.integer(0), row.integer(1)); });
  if (found.empty()) throw damage("it has no snapshot");
  return found;
}

std::size_t StateFile::bytes_after(std::uint64_t commit) {
  return database_.integer("SELECT sum(length(data)) FROM commits WHERE last_commit > ?", {as_column(commit)});
}

Records::ByKind StateFile::read_records() {
  Records::ByKind records;
  database_.run("SELECT kind, name, checksum, data FROM records", {}, [&](const Row& row) {
    if (row.integer(2) != row_checksum(row.bytes(0), row.bytes(1), row.bytes(3))) throw wrong_checksum("records");
    records[std::string(row.bytes(0))][std::string(row.bytes(1))] = Decoder(row.bytes(3)).value();
  });
  return records;
}

void StateFile::read_rows(const std::string& table, const std::function<void(std::string_view, bool)>& visit) {
  std::optional<std::int64_t> previous;
  database_.run("SELECT id, last_commit, is_last, checksum, data FROM " + table + " ORDER BY id", {},
                [&](const Row& row) {
                  if (previous && row.integer(0) - 1 != *previous) throw damage("a row of " + table + " is missing");
                  previous = row.integer(0);
                  const std::string_view data = row.bytes(4);
                  if (row.integer(3) != row_checksum(row.integer(1), row.integer(2), data)) throw wrong_checksum(table);
                  visit(data, row.integer(2) != 0);
                });
}

std::string StateFile::read_snapshot() {
  std::string edits;
  edits.reserve(snapshots().front().bytes);
  bool is_whole = false;
  read_rows("snapshots", [&](std::string_view data, bool is_last) {
    if (is_whole) return;
    edits += data;
    is_whole = is_last;
  });
  return edits;
}

void StateFile::read_commits(const std::function<void(std::string_view)>& visit) {
  std::string group;
  read_rows("commits", [&](std::string_view data, bool is_last) {
    group += data;
    if (is_last) visit(std::exchange(group, {}));
  });
  if (!group.empty()) throw damage("its last commit is cut short");
}

std::uint64_t StateFile::replay(Node& root, const std::function<void(std::uint64_t, std::size_t)>& announce) {
  const auto complete = snapshots();
  std::uint64_t last = complete.front().commit;
  restore_snapshot(root, last, read_snapshot());
  read_commits([&](std::string_view group) {
    announce(last, group.size());
    each_commit(group, [&](std::uint64_t number, std::string_view edits) {
      if (number <= complete.front().commit) return;
      if (number != ++last) throw damage("commit " + std::to_string(last) + " is missing");
      replay_commit(root, number, edits);
    });
  });
  if (last < complete.back().commit) throw damage("commit " + std::to_string(last + 1) + " is missing");
  return last;
}

void StateFile::start_log(Sync sync) {
  std::string mode;
  database_.run("PRAGMA journal_mode = WAL", {}, [&](const Row& row) { mode = row.bytes(0); });
  if (mode != "wal") throw Error(Fault::unavailable, "SQLite cannot keep a write-ahead log for it");
  database_.run(sync == Sync::each_write ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
  // A short log leaves a small disk room to fold it in.
  database_.run("PRAGMA wal_autocheckpoint = 256");
  database_.run("PRAGMA journal_size_limit = 4194304");
  database_.run("PRAGMA secure_delete = OFF");
  database_.fold_log_at_close(true);
}

void StateFile::add_rows(const std::string& table, std::uint64_t commit, std::string_view data, bool is_last) {
  const std::string sql = "INSERT INTO " + table + " (last_commit, is_last, checksum, data) VALUES (?, ?, ?, ?)";
  do {
    const std::string_view part = data.substr(0, longest_row);
    data.remove_prefix(part.size());
    const std::int64_t ends = is_last && data.empty() ? 1 : 0;
    database_.run(sql, {as_column(commit), ends, row_checksum(commit, ends, part), part});
  } while (!data.empty());
}

void StateFile::append(std::uint64_t last_commit, std::string_view commits, std::span<const RecordEdit> records) {
  database_.transact([&] {
    if (!commits.empty()) add_rows("commits", last_commit, commits, true);
    for (const auto& [kind, name, data] : records) {
      if (data) {
        database_.run("REPLACE INTO records VALUES (?, ?, ?, ?)", {kind, name, row_checksum(kind, name, *data), *data});
      } else {
        database_.run("DELETE FROM records WHERE kind = ? AND name = ?", {kind, name});
      }
    }
  });
}

void StateFile::add_to_snapshot(std::uint64_t commit, std::string_view edits, bool is_last) {
  database_.transact([&] { add_rows("snapshots", commit, edits, is_last); });
}

void StateFile::drop_snapshots_from(std::uint64_t commit) {
  database_.run("DELETE FROM snapshots WHERE last_commit >= ?", {as_column(commit)});
}

void StateFile::drop_before(std::uint64_t commit) {
  database_.transact([&] {
    database_.run("DELETE FROM snapshots WHERE last_commit < ?", {as_column(commit)});
    database_.run("DELETE FROM commits WHERE last_commit <= ?", {as_column(commit)});
  });
}

void StateFile::shrink() {
  const std::int64_t free = database_.integer("PRAGMA freelist_count");
  const std::int64_t used = database_.integer("PRAGMA page_count") - free;
  if (free > pages_worth_returning + (3 * used)) database_.run("PRAGMA incremental_vacuum");
}

}  // namespace koine::stored

#include "store/sqlite/database.h"

#include <sqlite3.h>

#include <cstring>

#include "store/encoding.h"

namespace koine::stored {

std::int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Row::bytes(int column) const {
  const auto* const data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Release::operator()(sqlite3* connection) const { sqlite3_close(connection); }

void Database::Release::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::filesystem::path& file) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
  connection_.reset(opened);
  check(status);
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  std::string cause =
      sqlite3_errcode(connection_.get()) == status ? sqlite3_errmsg(connection_.get()) : sqlite3_errstr(status);
  // The statements are fixed, so one that is in error has met other tables than it should.
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR) throw damage(cause);
  const int number = sqlite3_system_errno(connection_.get());
  if (number != 0 && (status == SQLITE_IOERR || status == SQLITE_CANTOPEN)) {
    cause.append(": ").append(std::strerror(number));
  }
  throw Error(Fault::unavailable, cause);
}

void Database::run(const std::string& sql, std::initializer_list<Parameter> parameters,
                   const std::function<void(const Row&)>& visit) {
  auto& kept = statements_[sql];
  if (!kept) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr));
    kept.reset(prepared);
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(kept.get(), &sqlite3_reset);
  int place = 0;
  for (const Parameter& parameter : parameters) {
    const auto* const bytes = std::get_if<std::string_view>(&parameter);
    check(bytes != nullptr ? sqlite3_bind_blob64(statement.get(), ++place, bytes->empty() ? "" : bytes->data(),
                                                 bytes->size(), SQLITE_STATIC)
                           : sqlite3_bind_int64(statement.get(), ++place, std::get<std::int64_t>(parameter)));
  }
  int status = sqlite3_step(statement.get());
  for (; status == SQLITE_ROW; status = sqlite3_step(statement.get())) {
    if (visit) visit(Row(statement.get()));
  }
  check(status);
}

std::int64_t Database::integer(const std::string& sql, std::initializer_list<Parameter> parameters) {
  std::int64_t found = 0;
  run(sql, parameters, [&](const Row& row) { found = row.integer(0); });
  return found;
}

void Database::transact(const std::function<void()>& body) {
  run("BEGIN");
  try {
    body();
    run("COMMIT");
  } catch (...) {
    // After most failures SQLite has rolled back by itself.
    if (sqlite3_get_autocommit(connection_.get()) == 0) run("ROLLBACK");
    throw;
  }
}

void Database::sync_log() {
  sqlite3_file* log = nullptr;
  check(sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log)));
  if (log->pMethods != nullptr) check(log->pMethods->xSync(log, SQLITE_SYNC_NORMAL));
}

void Database::fold_log_at_close(bool folds) {
  check(sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, folds ? 0 : 1, nullptr));
}

}  // namespace koine::stored

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace koine::stored {

/// One connection to SQLite, which takes no lock on its file: the owner does. For one thread at a time.
/// Its methods throw an Error that gives the cause.
class Database {
 public:
  /// Bytes are bound as a blob.
  using Parameter = std::variant<std::int64_t, std::string_view>;

  /// Valid while it is being visited.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] std::string_view bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(const std::filesystem::path& file);

  /// One statement, which is prepared only the first time.
  void run(const std::string& sql, std::initializer_list<Parameter> parameters = {},
           const std::function<void(const Row&)>& visit = {});
  /// The first column of the last row, or 0.
  std::int64_t integer(const std::string& sql, std::initializer_list<Parameter> parameters = {});
  void transact(const std::function<void()>& body);

  /// Flushes the write-ahead log to the disk.
  void sync_log();
  /// Whether the end of this connection folds that log into the file, as it does by default.
  void fold_log_at_close(bool folds);

 private:
  struct Release {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void check(int status) const;

  std::unique_ptr<sqlite3, Release> connection_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, Release>> statements_;
};

}  // namespace koine::stored

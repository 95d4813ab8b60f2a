#include "engines/php/native_file.h"

#include <algorithm>
#include <cstring>

#include "engines/php/convert.h"
#include "engines/php/executor.h"
#include "engines/php/native_object.h"
#include "kobject/activity_frame.h"
#include "kobject/text.h"

extern "C" {
#include <ext/spl/spl_directory.h>
}

namespace koine::php {
namespace {

/// A bit of a stream's flags that PHP does not use.
constexpr std::uint32_t text_stream_flag = 1U << 30U;
constexpr std::size_t file_chunk_bytes = std::size_t{64} << 10U;

/// Null where it is closed, or is no stream.
php_stream* stream_in(const zval* file) {
  if (Z_TYPE_P(file) == IS_OBJECT) {
    char* const header = reinterpret_cast<char*>(Z_OBJ_P(file));
    const auto* info = reinterpret_cast<spl_filesystem_object*>(header - offsetof(spl_filesystem_object, std));
    return info->type == SPL_FS_FILE ? info->u.file.stream : nullptr;
  }
  const bool is_stream = Z_RES_TYPE_P(file) == php_file_le_stream() || Z_RES_TYPE_P(file) == php_file_le_pstream();
  return is_stream ? static_cast<php_stream*>(Z_RES_VAL_P(file)) : nullptr;
}

class OpenFile {
 public:
  OpenFile(InPhp& php, const zval* file, php_stream* stream)
      : php_(php),
        stream_(stream),
        is_binary_(has_mode("b") && (stream->flags & text_stream_flag) == 0 &&
                   (Z_TYPE_P(file) != IS_OBJECT || !instanceof_function(Z_OBJCE_P(file), spl_ce_SplTempFileObject))) {}

  [[nodiscard]] bool is_readable() const { return has_mode("r+"); }
  [[nodiscard]] bool is_writable() const { return has_mode("waxc+"); }
  [[nodiscard]] bool is_binary() const { return is_binary_; }
  [[nodiscard]] bool is_seekable() const {
    return stream_->ops->seek != nullptr && (stream_->flags & PHP_STREAM_FLAG_NO_SEEK) == 0;
  }

  Value read(const Value& limit, bool by_line) {
    if (!is_readable()) throw Error(Fault::invalid, "this PHP stream is not open for reading");
    const bool is_limited = limit.is(Value::Type::integer) && limit.as_integer() >= 0;
    std::size_t wanted = is_limited ? static_cast<std::size_t>(limit.as_integer()) : SIZE_MAX;
    std::string data;
    while (wanted > 0) {
      const std::string_view part = append_to(data, std::min(wanted, file_chunk_bytes), by_line);
      wanted -= is_binary_ ? part.size() : std::ranges::count_if(part, [](char byte) { return (byte & 0xC0) != 0x80; });
      // A pipe or a socket gives what it has.
      if (part.empty() || (by_line ? part.ends_with('\n') : is_limited && !is_seekable())) break;
    }
    if (is_binary_) return Bytes{std::move(data)};
    for (int more = 3; more > 0 && unfinished_utf8_tail(data) > 0; --more) append_to(data, 1, false);
    return from_string(Owned::text(data).string());
  }

  void write(const Value& data) {
    if (!is_writable()) throw Error(Fault::invalid, "this PHP stream is not open for writing");
    if (!data.is(Value::Type::string) && !data.is(Value::Type::bytes)) {
      throw Error(Fault::invalid, "a PHP stream takes text or bytes, not " + std::string(describe(data.type())));
    }
    const Owned bytes = to_php(php_, data);
    for (std::string_view rest = view(bytes.string()); !rest.empty();) {
      const ssize_t count = php_stream_write(stream_, rest.data(), rest.size());
      expect(count > 0, "write to");
      rest.remove_prefix(count);
    }
  }

  Value seek(const Value& place) {
    const auto is_integer = [](const Value& part) { return part.is(Value::Type::integer); };
    if (!fits_pair(place) || !std::ranges::all_of(place.as_list().items, is_integer)) {
      throw Error(Fault::invalid, "a seek takes an offset and an origin, not " + to_text(place));
    }
    const std::int64_t offset = place.as_list().items[0].as_integer();
    const auto origin = static_cast<int>(place.as_list().items[1].as_integer());
    const bool stays = offset == 0 && origin == SEEK_CUR;
    expect(stays || (is_seekable() && php_stream_seek(stream_, offset, origin) == 0), "seek in");
    return php_stream_tell(stream_);
  }

  void flush() {
    if (is_writable()) php_stream_flush(stream_);
    php_.check();
  }

 private:
  static bool fits_pair(const Value& value) { return value.is(Value::Type::list) && value.as_list().items.size() == 2; }

  [[nodiscard]] bool has_mode(const char* letters) const { return std::strpbrk(stream_->mode, letters) != nullptr; }

  void expect(bool succeeded, std::string_view action) const {
    php_.check();
    if (!succeeded) throw Error(Fault::invalid, "cannot " + std::string(action) + " this PHP stream");
  }

  std::string_view append_to(std::string& data, std::size_t most, bool by_line) {
    check_stop();
    const auto room = std::make_unique_for_overwrite<char[]>(most + 1);
    std::size_t length = 0;
    if (by_line) {
      php_stream_get_line(stream_, room.get(), most + 1, &length);
      php_.check();
    } else {
      const ssize_t count = php_stream_read(stream_, room.get(), most);
      expect(count >= 0, "read from");
      length = count;
    }
    data.append(room.get(), length);
    return std::string_view(data).substr(data.size() - length);
  }

  InPhp& php_;
  php_stream* stream_;
  bool is_binary_;
};

class Lines final : public KObject {
 public:
  explicit Lines(Ref file)
      : KObject("koine", "iterator", {.iterable = true, .iterator = true}), file_(std::move(file)) {}

  Ref iterate() override { return shared_from_this(); }

  std::optional<Value> next(Pass pass) override {
    const Value line = file_->operate({.what = Operator::file_read_line}).value_or("");
    return line == "" || line == Bytes{} ? std::nullopt : std::optional(pass_on(line, pass));
  }

 private:
  Ref file_;
};

Value mode_of(const std::optional<OpenFile>& file) {
  return Value::map({{"readable", file && file->is_readable()},
                     {"writable", file && file->is_writable()},
                     {"seekable", file && file->is_seekable()},
                     {"binary", file && file->is_binary()},
                     {"closed", !file}});
}

void open_temporary_file(zend_execute_data* call, zval* result) {
  proceed(call, result);
  if (Z_TYPE_P(result) == IS_RESOURCE) mark_as_text(stream_in(result));
}

}  // namespace

Role role_of(const zval* value) {
  if (Z_TYPE_P(value) == IS_RESOURCE) {
    const php_stream* const stream = stream_in(value);
    return stream != nullptr && (stream->flags & PHP_STREAM_FLAG_IS_DIR) == 0 ? Role::file : Role::none;
  }
  const zend_class_entry* const type = Z_OBJCE_P(value);
  if (type->create_object != spl_ce_SplFileInfo->create_object &&
      type->create_object != spl_ce_SplFileObject->create_object) {
    return Role::none;
  }
  return instanceof_function(type, spl_ce_SplFileObject) ? Role::file : Role::path;
}

std::optional<Value> operate_on_file(InPhp& php, zval* file, const Operation& operation) {
  std::optional<OpenFile> opened;
  if (php_stream* stream = stream_in(file)) opened.emplace(php, file, stream);
  const auto open = [&]() -> OpenFile& {
    if (!opened) throw Error(Fault::invalid, "this PHP stream is closed");
    return *opened;
  };
  switch (operation.what) {
    case Operator::file_mode:
      return mode_of(opened);
    case Operator::file_read:
    case Operator::file_read_line:
      return open().read(operation.operand, operation.what == Operator::file_read_line);
    case Operator::file_write:
      open().write(operation.operand);
      return Value();
    case Operator::file_seek:
      return open().seek(operation.operand);
    case Operator::file_flush:
      open().flush();
      return Value();
    case Operator::enter:
      return wrap(php, file);
    case Operator::leave:
      close_file(php, file);
      return false;
    default:
      return std::nullopt;
  }
}

void close_file(InPhp& php, zval* file) {
  php_stream* const stream = stream_in(file);
  if (stream == nullptr) return;
  if ((stream->flags & PHP_STREAM_FLAG_NO_FCLOSE) != 0) return OpenFile(php, file, stream).flush();
  const Owned unused;
  zend_call_known_function(find_function("fclose"), nullptr, nullptr, unused.get(), 1, file, nullptr);
  php.check();
}

Ref iterate_lines(Ref file) { return std::make_shared<Lines>(std::move(file)); }

void mark_as_text(php_stream* stream) {
  if (stream != nullptr) stream->flags |= text_stream_flag;
}

void install_native_files() { intercept(find_function("tmpfile"), open_temporary_file); }

}  // namespace koine::php

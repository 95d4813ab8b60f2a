#include "engines/php/foreign_file.h"

#include <algorithm>

#include "engines/php/convert.h"
#include "engines/php/executor.h"
#include "engines/php/proxy.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

struct ForeignFile {
  Ref file;
  bool is_binary = false;
  /// A file of text counts characters, so it may give more bytes than PHP has room for.
  std::string unread{};
  /// The start of a character, which a file of text cannot take before the rest.
  std::string unwritten{};
};

ForeignFile& file_behind(php_stream* stream) { return *static_cast<ForeignFile*>(stream->abstract); }

[[noreturn]] void refuse_as_file(const KObject& object) {
  throw Error(Fault::invalid, "this " + std::string(object.language()) + " " + object.type_name() + " is no file");
}

Value ask_file(InPhp& php, const Ref& file, Operator what, Value operand = {}) {
  auto answer = abroad(php, [&, held = file] { return held->operate({.what = what, .operand = std::move(operand)}); });
  if (!answer) refuse_as_file(*file);
  return *answer;
}

bool mode_says(const Value& mode, std::string_view name) {
  const Value* const found = mode.is(Value::Type::map) ? mode.as_map().find(name) : nullptr;
  return found != nullptr && *found == true;
}

/// Returns whether `body` ran to its end. Meanwhile another thread's `fclose` cannot free the stream.
bool on_stream(php_stream* stream, FunctionRef<void(InPhp&, ForeignFile&)> body) {
  if (is_broken() || EG(exception) != nullptr) return false;
  const std::uint32_t added = ~stream->flags & PHP_STREAM_FLAG_NO_FCLOSE;
  stream->flags |= added;
  from_script([&](InPhp& php) { body(php, file_behind(stream)); });
  stream->flags &= ~added;
  return EG(exception) == nullptr;
}

ssize_t read_foreign(php_stream* stream, char* room, std::size_t length) {
  ssize_t count = -1;
  // PHP fills its own buffer only to look for a line end, and what it read beyond one would be lost to the owner.
  const bool wants_line = room == reinterpret_cast<char*>(stream->readbuf) + stream->writepos;
  on_stream(stream, [&](InPhp& php, ForeignFile& self) {
    if (self.unread.empty()) {
      const Value data = ask_file(php, self.file, wants_line ? Operator::file_read_line : Operator::file_read, length);
      self.unread = data.is(Value::Type::bytes) ? data.as_bytes() : data.as_string();
    }
    count = static_cast<ssize_t>(self.unread.copy(room, length));
    self.unread.erase(0, count);
  });
  stream->eof = count <= 0;
  return count;
}

void send_unwritten(InPhp& php, ForeignFile& self, std::size_t kept) {
  std::string data = std::exchange(self.unwritten, self.unwritten.substr(self.unwritten.size() - kept));
  data.resize(data.size() - kept);
  if (data.empty()) return;
  ask_file(php, self.file, Operator::file_write,
           self.is_binary ? Bytes{std::move(data)} : from_string(Owned::text(data).string()));
}

ssize_t write_foreign(php_stream* stream, const char* data, std::size_t length) {
  const bool is_written = on_stream(stream, [&](InPhp& php, ForeignFile& self) {
    self.unwritten.append(data, length);
    send_unwritten(php, self, self.is_binary ? 0 : unfinished_utf8_tail(self.unwritten));
  });
  return is_written ? static_cast<ssize_t>(length) : -1;
}

int flush_foreign(php_stream* stream) {
  const bool is_flushed = on_stream(stream, [&](InPhp& php, ForeignFile& self) {
    // PHP flushes a stream as it frees it, and the owner may have closed the file by then.
    if (stream->in_free != 0 && mode_says(ask_file(php, self.file, Operator::file_mode), "closed")) return;
    ask_file(php, self.file, Operator::file_flush);
  });
  return is_flushed ? 0 : EOF;
}

int seek_foreign(php_stream* stream, zend_off_t offset, int origin, zend_off_t* position) {
  const bool has_moved = on_stream(stream, [&](InPhp& php, ForeignFile& self) {
    *position = ask_file(php, self.file, Operator::file_seek, Value::list({offset, origin})).as_integer();
    self.unread.clear();
  });
  return has_moved ? 0 : -1;
}

bool is_in_fclose() {
  const zend_execute_data* const frame = EG(current_execute_data);
  const zend_function* const function = frame == nullptr ? nullptr : frame->func;
  return function != nullptr && function->type == ZEND_INTERNAL_FUNCTION && function->common.scope == nullptr &&
         view(function->common.function_name) == "fclose";
}

int close_foreign(php_stream* stream, int) {
  if (is_in_fclose()) {
    on_stream(stream, [](InPhp& php, ForeignFile& self) {
      send_unwritten(php, self, 0);
      abroad(php, [&] { self.file->close(); });
    });
  }
  delete &file_behind(stream);
  return 0;
}

const php_stream_ops foreign_file_operations{.write = write_foreign,
                                             .read = read_foreign,
                                             .close = close_foreign,
                                             .flush = flush_foreign,
                                             .label = "Koine",
                                             .seek = seek_foreign};

/// Empty where the file will not tell, as Python's does not in the middle of a `for`.
std::optional<std::int64_t> position_of(InPhp& php, const Ref& file) {
  try {
    const Value position = ask_file(php, file, Operator::file_seek, Value::list({0, SEEK_CUR}));
    return position.is(Value::Type::integer) ? std::optional(position.as_integer()) : std::nullopt;
  } catch (const Error& error) {
    if (error.fault() != Fault::script) throw;
    return std::nullopt;
  }
}

Owned open_foreign(InPhp& php, const Ref& file) {
  if (file->traits().role != Role::file) refuse_as_file(*file);
  const Value mode = ask_file(php, file, Operator::file_mode);
  if (mode_says(mode, "closed")) throw Error(Fault::invalid, "this " + file->type_name() + " is closed");
  const bool is_binary = mode_says(mode, "binary");
  const bool is_seekable = mode_says(mode, "seekable");
  const auto position = is_seekable ? position_of(php, file) : std::nullopt;
  std::string letters = !mode_says(mode, "writable") ? "r" : mode_says(mode, "readable") ? "r+" : "w";
  if (is_binary) letters += 'b';
  php_stream* const stream = php_stream_alloc(
      &foreign_file_operations, (new ForeignFile{.file = file, .is_binary = is_binary}), nullptr, letters.c_str());
  stream->flags |= PHP_STREAM_FLAG_NO_BUFFER | (is_seekable ? 0 : PHP_STREAM_FLAG_NO_SEEK);
  stream->position = position.value_or(0);
  Owned resource;
  php_stream_to_zval(stream, resource.get());
  return resource;
}

bool takes_stream(const zend_internal_arg_info& parameter) {
  const std::string_view name = parameter.name;
  return !ZEND_TYPE_IS_SET(parameter.type) && (name == "stream" || name == "from" || name == "to");
}

std::span<const zend_internal_arg_info> fixed_parameters_of(const zend_function& function) {
  return {function.internal_function.arg_info, function.common.num_args};
}

void open_foreign_arguments(zend_execute_data* call, zval* result) {
  const auto parameters = fixed_parameters_of(*call->func);
  for (std::size_t at = 0; at < std::min<std::size_t>(ZEND_CALL_NUM_ARGS(call), parameters.size()); ++at) {
    zval* const argument = ZEND_CALL_ARG(call, at + 1);
    const Proxy* const proxy = Z_TYPE_P(argument) == IS_OBJECT ? as_proxy(Z_OBJ_P(argument)) : nullptr;
    if (proxy == nullptr || !proxy->target || proxy->target->traits().role != Role::file ||
        !takes_stream(parameters[at])) {
      continue;
    }
    from_script([&](InPhp& php) {
      const Owned replaced = Owned::adopt(std::exchange(*argument, stream_for(php, Z_OBJ_P(argument)).release()));
    });
    if (EG(exception) != nullptr) return;
  }
  proceed(call, result);
}

}  // namespace

Owned stream_for(InPhp& php, zend_object* proxy) {
  Proxy& self = *as_proxy(proxy);
  if (!self.stream) self.stream = open_foreign(php, self.bound());
  return Owned::share(self.stream.get());
}

void install_foreign_files() {
  for_each_value(CG(function_table), [](zval* entry) {
    zend_function* const function = Z_FUNC_P(entry);
    if (std::ranges::any_of(fixed_parameters_of(*function), takes_stream)) intercept(function, open_foreign_arguments);
  });
}

}  // namespace koine::php

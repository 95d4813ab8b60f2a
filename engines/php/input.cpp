#include "engines/php/input.h"

#include "engines/common/input.h"
#include "engines/php/crossing.h"
#include "engines/php/descriptors.h"
#include "engines/php/native_file.h"
#include "engines/php/process.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

/// Takes at most `most` bytes of one line, with any line end. Empty at the end of input.
std::string take_input(InPhp& php, const Prompt& prompt, std::size_t most) {
  std::string unowned;
  std::string& unread = TopLevel::current() == nullptr ? unowned : TopLevel::current()->unread_input;
  if (unread.empty()) unread.append(abroad(php, [&] { return ask_for_line(prompt); }));
  std::string taken = unread.substr(0, std::min(most, std::min(unread.find('\n'), unread.size()) + 1));
  unread.erase(0, taken.size());
  return taken;
}

ssize_t read_input(php_stream* stream, char* room, std::size_t length) {
  if (!client_gives_input()) {
    const ssize_t count = read(STDIN_FILENO, room, length);
    stream->eof = count == 0 || (count < 0 && errno != EINTR);
    return count;
  }
  if (stream->eof) return 0;
  if (is_broken() || EG(exception) != nullptr) return -1;
  ssize_t count = -1;
  // Another thread's `fclose` must not free the stream meanwhile.
  const std::uint32_t added = ~stream->flags & PHP_STREAM_FLAG_NO_FCLOSE;
  stream->flags |= added;
  from_script([&](InPhp& php) { count = static_cast<ssize_t>(take_input(php, {}, length).copy(room, length)); });
  stream->flags &= ~added;
  stream->eof = count <= 0;
  return count;
}

const php_stream_ops input_operations{.write = [](php_stream*, const char*, std::size_t) -> ssize_t { return -1; },
                                      .read = read_input,
                                      .close = [](php_stream*, int) { return 0; },
                                      .flush = [](php_stream*) { return 0; },
                                      .label = "Input",
                                      .cast = cast_to<STDIN_FILENO>,
                                      .stat = stat_of<STDIN_FILENO>};

/// With no buffer of its own, it leaves the rest of a line to whichever stream or `readline` comes next.
void ready_for_client(php_stream& stream) {
  stream.eof = 0;
  stream.flags |= PHP_STREAM_FLAG_NO_BUFFER;
}

void read_prompted_line(zend_execute_data* call, zval* result) {
  if (!client_gives_input()) return proceed(call, result);
  zend_string* prompt = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "|S!", &prompt) != SUCCESS) return;
  ZVAL_FALSE(result);
  from_script([&](InPhp& php) {
    const std::string line = take_input(php, {.text = prompt == nullptr ? "" : scrub_utf8(view(prompt))}, SIZE_MAX);
    if (!line.empty()) Owned::text(line.substr(0, line.find('\n'))).move_to(result);
  });
}

const php_stream_wrapper_ops* plain_file_operations = nullptr;

php_stream* open_plain_file(php_stream_wrapper* wrapper, const char* path, const char* mode, int flags,
                            zend_string** opened, php_stream_context* context) {
  const std::string_view name = path;
  if ((name != "/dev/stdin" && name != "/dev/fd/0" && name != "/proc/self/fd/0") || !client_gives_input()) {
    return plain_file_operations->stream_opener(wrapper, path, mode, flags, opened, context);
  }
  php_stream* const stream = open_input();
  if (std::string_view(mode).find('b') == std::string_view::npos) mark_as_text(stream);
  return stream;
}

}  // namespace

php_stream* open_input() {
  php_stream* const stream = php_stream_alloc(&input_operations, TopLevel::current(), nullptr, "rb");
  if (client_gives_input()) ready_for_client(*stream);
  return stream;
}

void renew_input(TopLevel& top_level) {
  if (!client_gives_input() || top_level.input_request.lock().get() == Activity::current()) return;
  top_level.input_request = Activity::current()->weak_from_this();
  for_each_value(&EG(regular_list), [&](zval* resource) {
    if (Z_RES_TYPE_P(resource) != php_file_le_stream()) return;
    auto& stream = *static_cast<php_stream*>(Z_RES_VAL_P(resource));
    if (stream.ops == &input_operations && stream.abstract == &top_level) ready_for_client(stream);
  });
}

void install_input() {
  intercept(find_function("readline"), read_prompted_line);
  static php_stream_wrapper_ops operations = *php_plain_files_wrapper.wops;
  operations.stream_opener = open_plain_file;
  plain_file_operations = std::exchange(php_plain_files_wrapper.wops, &operations);
}

}  // namespace koine::php

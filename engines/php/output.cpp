#include "engines/php/output.h"

#include <ext/standard/php_fopen_wrappers.h>

#include "engines/common/input.h"
#include "engines/php/crossing.h"
#include "engines/php/descriptors.h"
#include "engines/php/input.h"
#include "engines/php/native_file.h"
#include "engines/php/process.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

bool keeps_buffers = false;

void print(Stream stream, std::string_view text) {
  if (!is_broken()) from_script([&](InPhp&) { write_to(stream, text); });
}

constexpr int descriptor_of(Stream stream) { return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO; }

template <Stream Which>
const php_stream_ops stream_operations{.write =
                                           [](php_stream*, const char* text, std::size_t length) {
                                             print(Which, {text, length});
                                             return static_cast<ssize_t>(length);
                                           },
                                       .read = [](php_stream*, char*, std::size_t) -> ssize_t { return -1; },
                                       .close = [](php_stream*, int) { return 0; },
                                       .flush = [](php_stream*) { return 0; },
                                       .label = "Output",
                                       // A child process that is given the stream writes to the daemon's own.
                                       .cast = cast_to<descriptor_of(Which)>,
                                       .stat = stat_of<descriptor_of(Which)>};

php_stream* find_php_url(php_stream_wrapper* wrapper, const char* url, const char* mode, int flags,
                         zend_string** opened, php_stream_context* context) {
  const std::string name = lower_case(url);
  if (name == "php://stdin" || (name == "php://fd/0" && client_gives_input())) return open_input();
  if (name == "php://stdout") return php_stream_alloc(&stream_operations<Stream::out>, nullptr, nullptr, "wb");
  if (name == "php://stderr") return php_stream_alloc(&stream_operations<Stream::err>, nullptr, nullptr, "wb");
  return php_stream_php_wrapper.wops->stream_opener(wrapper, url, mode, flags, opened, context);
}

php_stream* open_php_url(php_stream_wrapper* wrapper, const char* url, const char* mode, int flags,
                         zend_string** opened, php_stream_context* context) {
  php_stream* const stream = find_php_url(wrapper, url, mode, flags, opened, context);
  if (std::string_view(mode).find('b') == std::string_view::npos) mark_as_text(stream);
  return stream;
}

void define_stream(std::string_view name, const char* url, const char* mode) {
  php_stream* const stream = php_stream_open_wrapper(url, mode, 0, nullptr);
  if (stream == nullptr) return;
  zend_constant constant{};
  php_stream_to_zval(stream, &constant.value);
  ZEND_CONSTANT_SET_FLAGS(&constant, CONST_CS, 0);
  constant.name = zend_string_init(name.data(), name.size(), false);
  zend_register_constant(&constant);
}

}  // namespace

void write_to(Stream stream, std::string_view text) {
  if (!in_forked_child()) return write_output(stream, text);
  std::FILE* const file = stream == Stream::out ? stdout : stderr;
  std::fwrite(text.data(), 1, text.size(), file);
  std::fflush(file);
}

void route_output(sapi_module_struct& sapi) {
  sapi.ub_write = [](const char* text, std::size_t length) {
    print(Stream::out, {text, length});
    return length;
  };
  sapi.flush = [](void*) {};
  sapi.log_message = [](const char* message, int) { print(Stream::err, std::string(message) + "\n"); };
}

void install_standard_streams() {
  static php_stream_wrapper_ops operations = *php_stream_php_wrapper.wops;
  static php_stream_wrapper wrapper{.wops = &operations};
  operations.stream_opener = open_php_url;
  zend_hash_str_update_ptr(php_stream_get_url_stream_wrappers_hash_global(), ZEND_STRL("php"), &wrapper);
}

void define_standard_streams() {
  define_stream("STDIN", "php://stdin", "r");
  define_stream("STDOUT", "php://stdout", "w");
  define_stream("STDERR", "php://stderr", "w");
}

void end_output_buffers_of_call() {
  if (OG(active) != nullptr && !keeps_buffers) php_output_end_all();
}

void keep_output_buffers(bool keep) { keeps_buffers = keep; }

}  // namespace koine::php

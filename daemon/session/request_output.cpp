#include "daemon/session/request_output.h"

#include "daemon/session/connection.h"
#include "kobject/text.h"
#include "protocol/envelope.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

std::string_view name_of(Stream stream) { return stream == Stream::out ? "stdout" : "stderr"; }

}  // namespace

bool RequestOutput::write(Stream stream, std::string_view bytes) {
  std::unique_lock lock(mutex_);
  if (mode_ == Mode::stream && !closed_) {
    lock.unlock();
    connection_.wait_for_room();
    lock.lock();
  }
  if (closed_) return false;
  if (captures() && kept_[0].size() + kept_[1].size() + bytes.size() > most_bytes_) {
    // The error's own reply must stay within the limit.
    for (std::string& text : kept_)
      text.resize(std::min(text.size(), std::min<std::size_t>(most_bytes_ / 4, 1U << 16U)));
    throw Error::past_limit("captured output", most_bytes_, "max-result-bytes");
  }
  std::string& kept = kept_.at(static_cast<std::size_t>(stream)).append(bytes);
  if (mode_ == Mode::stream) {
    const std::size_t whole = kept.size() - unfinished_utf8_tail(kept);
    deliver(stream, std::string_view(kept).substr(0, whole));
    kept.erase(0, whole);
  }
  return true;
}

void RequestOutput::deliver(Stream stream, std::string_view bytes) {
  if (bytes.empty()) return;
  std::string message = begin_notification("output");
  write_plain(message,
              Value::map({{"request", request_id_}, {"stream", name_of(stream)}, {"text", scrub_utf8(bytes)}}));
  connection_.send(message += '}');
}

std::vector<Entry> RequestOutput::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  std::vector<Entry> captured;
  for (const Stream stream : {Stream::out, Stream::err}) {
    const std::string rest = std::exchange(kept_.at(static_cast<std::size_t>(stream)), {});
    if (captures()) {
      captured.emplace_back(name_of(stream), scrub_utf8(rest));
    } else {
      deliver(stream, rest);
    }
  }
  return captured;
}

}  // namespace koine

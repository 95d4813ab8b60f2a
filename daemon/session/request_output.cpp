#include "daemon/session/request_output.h"

#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/request_recorder.h"
#include "daemon/session/services.h"
#include "kobject/text.h"
#include "peer/encoding.h"
#include "protocol/envelope.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

std::string_view name_of(Stream stream) { return stream == Stream::out ? "stdout" : "stderr"; }

}  // namespace

std::unique_ptr<RequestOutput> RequestOutput::of(const Request& request) {
  if (request.method().starter || request.is_confined()) return nullptr;
  const std::string_view output = request.params().string("output", "log");
  const bool streams = output == "stream" && !request.is_detached();
  const bool captures = output == "capture" && request.id();
  if (!streams && !captures && !request.is_detached()) return nullptr;
  return std::make_unique<RequestOutput>(request, streams, captures);
}

RequestOutput::RequestOutput(const Request& request, bool streams, bool captures)
    : request_(request), streams_(streams), captures_(captures) {}

RequestOutput::Lock RequestOutput::lock_with_room() {
  Lock lock(mutex_);
  if (streams_ && !closed_) {
    lock.unlock();
    request_.connection().wait_for_room();
    lock.lock();
  }
  return lock;
}

void RequestOutput::count_captured(const Lock&, std::size_t bytes) {
  const std::size_t most = request_.services().settings.limits.result_bytes;
  if (captured_bytes_ + bytes <= most) return void(captured_bytes_ += bytes);
  // The error's own reply must stay within the limit.
  for (std::string& text : captured_) text.resize(std::min(text.size(), std::min<std::size_t>(most / 4, 1U << 16U)));
  displays_.clear();
  captured_bytes_ = captured_[0].size() + captured_[1].size();
  throw Error::past_limit("captured output", most, "max-result-bytes");
}

bool RequestOutput::write(Stream stream, std::string_view bytes) {
  const Lock lock = lock_with_room();
  if (closed_) return false;
  const auto index = static_cast<std::size_t>(stream);
  if (captures_) {
    count_captured(lock, bytes.size());
    captured_.at(index).append(bytes);
  }
  if (streams_ || request_.is_detached()) {
    std::string& text = unfinished_.at(index).append(bytes);
    const std::size_t whole = text.size() - unfinished_utf8_tail(text);
    deliver(stream, std::string_view(text).substr(0, whole));
    text.erase(0, whole);
  }
  return true;
}

void RequestOutput::deliver(Stream stream, std::string_view bytes) const {
  if (bytes.empty()) return;
  if (const auto recorder = request_.recorder()) recorder->print(stream, scrub_utf8(bytes));
  if (!streams_) return;
  std::string message = begin_notification("output");
  write_plain(message,
              Value::map({{"request", request_.id().value_or(Value())}, {"stream", name_of(stream)}, {"text", bytes}}));
  request_.connection().send(message += '}');
}

bool RequestOutput::display(const Value& bundle) {
  const Lock lock = lock_with_room();
  if (closed_) return false;
  if (captures_) {
    count_captured(lock, peer::weight_of(bundle));
    displays_.push_back(bundle);
  }
  if (const auto recorder = request_.recorder()) recorder->display(bundle);
  if (!streams_) return true;
  std::string message = begin_notification("display");
  write_plain(message.append(R"({"request":)"), request_.id().value_or(Value()));
  write_value(message.append(R"(,"data":)"), bundle, {});
  request_.connection().send(message += "}}");
  return true;
}

std::vector<Entry> RequestOutput::close() {
  const Lock lock(mutex_);
  closed_ = true;
  std::vector<Entry> captured;
  for (const Stream stream : {Stream::out, Stream::err}) {
    const auto index = static_cast<std::size_t>(stream);
    deliver(stream, std::exchange(unfinished_.at(index), {}));
    if (captures_) captured.emplace_back(name_of(stream), scrub_utf8(std::exchange(captured_.at(index), {})));
  }
  if (!displays_.empty()) captured.emplace_back("displays", Value::list(std::exchange(displays_, {})));
  return captured;
}

}  // namespace koine

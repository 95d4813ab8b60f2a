#include "daemon/transport/socket_link.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "daemon/access/tokens.h"
#include "daemon/session/connection.h"
#include "daemon/transport/socket_address.h"
#include "daemon/transport/socket_readers.h"
#include "kobject/log.h"
#include "protocol/json_reader.h"

namespace koine {
namespace {

using State = Wire::State;

/// What an idle connection may keep of its output buffer.
constexpr std::size_t idle_buffer_bytes = 4096;
constexpr std::size_t uncounted_bytes = 512;

}  // namespace

void serve_socket(const SocketSetting& setting, int descriptor) {
  std::make_shared<SocketLink>(setting, descriptor)->start(setting);
}

SocketLink::SocketLink(const SocketSetting& setting, int descriptor)
    : loop_(setting.loop),
      readers_(setting.readers),
      network_(setting.network),
      framing_(setting.framing),
      wire_(descriptor, setting.tls),
      framer_(setting.framing),
      watcher_(setting.loop, descriptor) {}

void SocketLink::start(const SocketSetting& setting) {
  setting.open_links.add(weak_from_this());
  if (network_ != nullptr) {
    stranger_ =
        std::make_unique<Stranger>(network_->seat(), Alarm(loop_), SocketAddress::peer_of(wire_.descriptor()).source());
    stranger_->deadline.set(network_->auth_time(), [this] { turn_away(network_->too_late()); });
    return read_and_watch();
  }
  try {
    connection_ = std::make_shared<Connection>(setting.services, shared_from_this());
  } catch (const Error& refusal) {
    return send(error_reply({}, RpcError(refusal)), Flush::now);
  }
  if (setting.prepare) setting.prepare(*connection_);
  read_and_watch();
}

void SocketLink::send(std::string_view message, Flush when) {
  const Lock lock(mutex_);
  if (broken_ || closing_) return;
  append_framed(output_, message, framing_, std::exchange(probes_, 0));
  // A thread that is working through this connection's input writes all its replies at once.
  const std::thread::id sender = std::this_thread::get_id();
  const bool more_follows = reader_ == sender || direct_reader_ == sender;
  if (when != Flush::now) {
    flush_later(lock, when);
  } else if (!more_follows || output_.size() >= Wire::chunk_bytes) {
    flush(lock);
  }
  count_unsent(lock);
}

void SocketLink::prefetch() const {
  constexpr std::size_t usual_message_bytes = 192;
  prefetch_objects(*this);
  if (const char* const end = end_of_output_.load(std::memory_order_relaxed)) prefetch_bytes(end, usual_message_bytes);
}

void SocketLink::close() {
  const Lock lock(mutex_);
  closing_ = true;
  end_direct_read(lock);
  flush(lock);
}

void SocketLink::drop() {
  const Lock lock(mutex_);
  closing_ = true;
  break_off(lock);
}

void SocketLink::resume_reading() {
  loop_.post([self = shared_from_this()] { self->read_and_watch(); });
}

std::size_t SocketLink::undelivered() {
  const std::size_t backlog = connection_ ? connection_->unsent() : 0;
  const Lock lock(mutex_);
  flush(lock);
  const std::size_t unsent = std::max(backlog, output_.size() - sent_);
  // What a Unix socket has taken outlasts the daemon. Over TCP, more input would then reset the connection.
  return !broken_ && (network_ != nullptr || unsent > 0) ? unsent + wire_.in_flight() : 0;
}

void SocketLink::probe() {
  const Lock lock(mutex_);
  if (broken_ || closing_ || !output_.empty()) return;
  append_filler(output_, framing_, probes_++);
  flush(lock);
}

/// Hands one chunk of input to the connection, or what is left of the last. Returns whether there was any.
bool SocketLink::read_once(const Lock& reading, std::size_t most_messages) {
  if ((!connection_ && !stranger_) || input_ended_ || awaits_turn()) return false;
  if (has_leftovers_) {
    reader_.store(std::this_thread::get_id(), std::memory_order_relaxed);
    dispatch(reading, most_messages);
    reader_.store({}, std::memory_order_relaxed);
    return true;
  }
  const std::span<char> chunk = Wire::chunk();
  PassedDescriptors passed;
  const auto [state, size] = network_ == nullptr ? wire_.read(chunk, passed) : wire_.read(chunk);
  read_needs_room_ = state == State::needs_room;
  if (state == State::failed) break_off(Lock(mutex_));
  if (state != State::moved && state != State::ended) return false;

  reader_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  if (size == 0) framer_.end();
  std::string_view bytes(chunk.data(), size);
  if (!passed.empty()) {
    // They belong to the message that holds the last byte: earlier ones may have been sent on their own.
    framer_.feed(bytes.substr(0, size - 1));
    dispatch(reading);
    bytes.remove_prefix(size - 1);
    passed_ = std::move(passed);
  }
  if (!input_ended_) {
    framer_.feed(bytes);
    dispatch(reading, size > 0 ? most_messages : all_messages);
    // They still lie in this thread's buffer.
    if (has_leftovers_) framer_.feed({});
  }
  reader_.store({}, std::memory_order_relaxed);
  if (size == 0 && !awaits_turn() && !input_ended_.exchange(true)) connection_ ? connection_->end_input() : close();
  return size > 0;
}

void SocketLink::dispatch(const Lock& reading, std::size_t most_messages) {
  has_leftovers_.store(most_messages == no_messages, std::memory_order_release);
  if (most_messages == no_messages) return;
  try {
    if (!connection_ && !greet(reading)) return;
    const auto arrival = Clock::now();
    const std::size_t longest = connection_->longest_message();
    while (const auto message = framer_.next(longest)) {
      passed_.empty() ? connection_->receive(*message, arrival) : connection_->receive(*message, std::move(passed_));
      if (--most_messages > 0) continue;
      has_leftovers_ = true;
      return;
    }
  } catch (const UnreadableMessage& refusal) {
    turn_away(error_reply(refusal.id, refusal));
  } catch (const RpcError& refusal) {
    turn_away(connection_ ? error_reply({}, refusal) : network_->too_long());
  }
}

/// Whether the client is in now.
bool SocketLink::greet(const Lock& /*reading*/) {
  if (!awaits_turn()) {
    stranger_->greeting = framer_.next(longest_greeting);
    if (!stranger_->greeting) return false;
    if (!network_->take_turn_to_greet(stranger_->source, *stranger_->greeting,
                                      [self = shared_from_this()] { self->take_turn(); })) {
      // What follows the greeting still lies in this thread's buffer.
      framer_.feed({});
      return false;
    }
  }
  if (const auto welcome = network_->greet_node(stranger_->source, *stranger_->greeting)) {
    hand_over(*welcome);
    return false;
  }
  connection_ = network_->connect(stranger_->source, *stranger_->greeting, shared_from_this());
  connection_->receive(*std::exchange(stranger_, nullptr)->greeting);
  return true;
}

/// It lives on only as the owner of the wire.
void SocketLink::hand_over(const NodeWelcome& welcome) {
  input_ended_ = true;
  stranger_.reset();
  send(welcome.reply, Flush::now);
  {
    const Lock lock(mutex_);
    flush(lock);
    if (std::exchange(broken_, true)) return;
    stop_watching(lock);
  }
  welcome.serve({shared_from_this(), &wire_});
}

void SocketLink::take_turn() {
  if (const Lock reading(reading_); awaits_turn() && !input_ended_) dispatch(reading);
  read_and_watch();
}

void SocketLink::turn_away(std::string_view reply) {
  input_ended_ = true;
  send(reply, Flush::now);
  close();
}

bool SocketLink::wants_input(const Lock& /*reading*/) const {
  return !input_ended_ && (connection_ ? connection_->wants_input() : !awaits_turn());
}

/// The I/O thread's turn.
void SocketLink::read_and_watch() {
  read_input();
  flush_and_watch();
}

void SocketLink::read_input() {
  const Lock reading(reading_);
  if (const Lock lock(mutex_); is_read_by_worker(lock)) return;
  if (wants_input(reading)) read_once(reading);
}

void SocketLink::flush_and_watch() {
  const Lock reading(reading_);
  if (!connection_ && !stranger_) return;
  const bool is_wanted = wants_input(reading);
  if (network_ != nullptr && connection_) {
    is_wanted ? network_->prober.clear(*connection_)
              : network_->prober.suspect(*connection_, [self = shared_from_this()] { self->probe(); });
  }
  const Lock lock(mutex_);
  flush(lock);
  if (is_read_by_worker(lock)) return;
  poll_input(lock, is_wanted && !closing_ && !read_needs_room_);
  if (!is_wanted || closing_) {
    // Only a hang-up ends this wait, which tells it from a half-close.
    watch(lock, DescriptorWatcher::Event::hang_up, awaits_hang_up_, &SocketLink::check_hang_up);
  } else if (read_needs_room_) {
    watch(lock, DescriptorWatcher::Event::room, awaits_room_to_read_, &SocketLink::read_and_watch);
  }
}

void SocketLink::poll_input(const Lock& lock, bool is_wanted) {
  if (is_polled_ == (is_wanted && !broken_)) return;
  SocketSet& sockets = readers_.rounds.sockets();
  if (std::exchange(is_polled_, false)) return sockets.remove(wire_.descriptor());
  is_polled_ = sockets.add(wire_.descriptor(), shared_from_this());
  if (is_polled_) return;
  log(LogLevel::warn, std::string("a client is dropped, since it cannot be watched: ") + std::strerror(errno));
  closing_ = true;
  break_off(lock);
}

void SocketLink::check_hang_up() {
  if (wire_.is_hung_up()) break_off(Lock(mutex_));
}

void SocketLink::watch(const Lock&, DescriptorWatcher::Event event, bool& awaited, void (SocketLink::*then)()) {
  if (broken_ || std::exchange(awaited, true)) return;
  watcher_.wait(event, [self = shared_from_this(), &awaited, then, era = era_] {
    {
      const Lock lock(self->mutex_);
      if (era != self->era_) return;
      awaited = false;
    }
    ((*self).*then)();
  });
}

void SocketLink::stop_watching(const Lock& lock) {
  poll_input(lock, false);
  ++era_;
  awaits_room_to_read_ = awaits_hang_up_ = awaits_room_ = false;
  watcher_.release();
}

void SocketLink::flush(const Lock& lock) {
  while (sent_ < output_.size() && !awaits_room_ && !broken_) {
    const auto [state, size] = wire_.write(std::string_view(output_).substr(sent_));
    if (state == State::moved) {
      sent_ += size;
    } else if (state == State::needs_room) {
      watch(lock, DescriptorWatcher::Event::room, awaits_room_, &SocketLink::flush_backlog);
      end_direct_read(lock);
    } else {
      break_off(lock);
    }
  }
  if (sent_ * 2 >= output_.size()) output_.erase(0, std::exchange(sent_, 0));
  if (output_.empty() && output_.capacity() > (direct_read_ ? 2 * Wire::chunk_bytes : idle_buffer_bytes)) {
    std::string().swap(output_);
  }
  end_of_output_.store(output_.data() + output_.size(), std::memory_order_relaxed);
  if (output_.empty() && closing_) break_off(lock);
  count_unsent(lock);
}

/// Replies that are only being gathered do not count: nothing would say when they have gone. Nor does a little that is
/// about to go, which spares most notifications a call of `drained`.
void SocketLink::count_unsent(const Lock&) {
  const std::size_t waiting = output_.size() - sent_;
  const bool counts = awaits_room_ || (flush_posted_ && waiting > uncounted_bytes);
  unsent_.store(counts ? waiting : 0, std::memory_order_release);
  if (counts) owes_drained_ = true;
}

void SocketLink::flush_backlog() {
  {
    const Lock lock(mutex_);
    flush_posted_ = false;
    const bool was_counted = std::exchange(owes_drained_, false);
    flush(lock);
    if (!was_counted) return;
  }
  if (connection_) connection_->drained();
}

bool SocketLink::flush_for_io_thread() {
  const Lock lock(mutex_);
  flush(lock);
  flush_posted_ = owes_drained_;
  return !owes_drained_;
}

/// The client is gone, or is to be rid of.
void SocketLink::break_off(const Lock& lock) {
  if (std::exchange(broken_, true)) return;
  // The I/O thread's set may be all that holds a stranger's link.
  auto self = shared_from_this();
  end_direct_read(lock);
  stop_watching(lock);
  std::string().swap(output_);
  sent_ = 0;
  count_unsent(lock);
  loop_.post([self = std::move(self), on_purpose = closing_] { self->hang_up(on_purpose); });
}

void SocketLink::hang_up(bool on_purpose) {
  const Lock reading(reading_);
  // Others may hold this link, and so its descriptor, for a while yet.
  if (network_ != nullptr && on_purpose) {
    wire_.take_leave(loop_);
  } else {
    shutdown(wire_.descriptor(), SHUT_RDWR);
  }
  // What the client sent before it left still counts.
  while (!on_purpose && read_once(reading)) {
  }
  stranger_.reset();
  passed_ = {};
  if (network_ != nullptr && connection_) network_->prober.clear(*connection_);
  if (const auto connection = std::move(connection_)) connection->hang_up();
}

}  // namespace koine

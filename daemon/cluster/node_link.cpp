#include "daemon/cluster/node_link.h"

#include <fcntl.h>
#include <poll.h>

#include <thread>

#include "store/store.h"

namespace koine::cluster {

/// Spares a request the hop from the link's thread to its workspace's.
class NodeLink::DirectReader final : public DirectRead {
 public:
  explicit DirectReader(std::shared_ptr<NodeLink> link) : link_(std::move(link)) {}
  ~DirectReader() override { link_->is_read_directly_ = false; }

  /// Heartbeats wake it, so it ends on a quiet link too.
  bool await_input(bool worked) override {
    constexpr int most_idle_turns = 2;
    idle_turns_ = worked ? 0 : idle_turns_ + 1;
    if (idle_turns_ > most_idle_turns) return false;
    link_->channel_->await_input();
    return !link_->channel_->is_closed();
  }

  void wake() override {
    if (std::this_thread::get_id() != reader_) link_->channel_->ring();
  }

 private:
  const std::shared_ptr<NodeLink> link_;
  const std::thread::id reader_ = std::this_thread::get_id();
  int idle_turns_ = 0;
};

void NodeLink::serve(std::shared_ptr<Wire> wire, Receiver receiver) {
  constexpr std::size_t longest_parcel = std::size_t{1} << 31U;
  const auto unpack = [this, receiver = std::move(receiver)](std::string_view parcel) {
    FieldReader fields(parcel);
    const auto topic = static_cast<Topic>(fields.number());
    const std::uint64_t position = fields.number();
    if (topic == Topic::request || topic == Topic::answer || topic == Topic::output) catch_up(position);
    if (topic != Topic::heartbeat) receiver(topic, fields);
  };
  {
    const std::lock_guard lock(starting_);
    if (is_closed_) return;
    wire_ = std::move(wire);
    channel_.emplace(fcntl(wire_->descriptor(), F_DUPFD_CLOEXEC, 0), longest_parcel, unpack,
                     static_cast<Transfer*>(this));
    channel_->send(std::exchange(early_, {}));
    is_up_ = true;
  }
  channel_->serve();
}

void NodeLink::send(Topic topic, const Fields& fields, std::string_view rest) {
  Fields parcel;
  parcel.number(static_cast<std::uint64_t>(topic)).number(context_.services.store.position());
  std::string framed;
  peer::Channel::frame(framed, parcel.rest(fields.bytes()).rest(rest).bytes());
  if (!is_up_) {
    const std::lock_guard lock(starting_);
    if (!is_up_) return void(early_.append(is_closed_ ? "" : framed));
  }
  channel_->send(std::move(framed));
}

bool NodeLink::beat() {
  send(Topic::heartbeat, {});
  return ++silent_beats_ <= beats_in_a_lease;
}

void NodeLink::close() {
  const std::lock_guard lock(starting_);
  is_closed_ = true;
  if (is_up_) channel_->close();
}

std::size_t NodeLink::undelivered() const {
  return is_up_ && !channel_->is_closed() ? channel_->unsent() + wire_->in_flight() : 0;
}

std::unique_ptr<DirectRead> NodeLink::read_directly() {
  return is_up_ && !is_read_directly_.exchange(true) ? std::make_unique<DirectReader>(shared_from_this()) : nullptr;
}

/// So that a client sees its own writes, and its scripts', whichever nodes made them. A replica that is far behind
/// holds the link up only once.
void NodeLink::catch_up(std::uint64_t position) {
  Store& store = context_.services.store;
  const std::uint64_t shown = store.position();
  if (position <= shown || shown < missed_position_) return;
  if (!store.await_position(position, Clock::now() + context_.beat())) missed_position_ = position;
}

/// What waited while this node was frozen has been reported as lost, and must not run now.
bool NodeLink::was_given_up_meanwhile() {
  const auto now = Clock::now();
  if (now - std::exchange(last_read_, now) < context_.lease() / 2) return false;
  pollfd state{.fd = wire_->descriptor(), .events = POLLRDHUP};
  return poll(&state, 1, 0) > 0;
}

ssize_t NodeLink::read(std::span<char> buffer) {
  if (was_given_up_meanwhile()) return 0;
  std::size_t filled = 0;
  Wire::Progress progress{};
  // TLS gives one record at a time.
  do {
    progress = wire_->read(buffer.subspan(filled));
    filled += progress.bytes;
  } while (wire_->is_encrypted() && progress.state == Wire::State::moved && filled < buffer.size());
  if (filled > 0) {
    has_heard_ = true;
    silent_beats_ = 0;
    return static_cast<ssize_t>(filled);
  }
  errno = EAGAIN;
  return progress.state == Wire::State::ended || progress.state == Wire::State::failed ? 0 : -1;
}

ssize_t NodeLink::write(std::string_view bytes) {
  const auto [state, size] = wire_->write(bytes);
  errno = state == Wire::State::needs_room ? EAGAIN : EPIPE;
  return state == Wire::State::moved ? static_cast<ssize_t>(size) : -1;
}

}  // namespace koine::cluster

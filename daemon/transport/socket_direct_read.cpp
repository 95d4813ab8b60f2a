// The reading of a socket by the thread that runs its requests: its workspace's, or a crowd's.
#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "daemon/session/connection.h"
#include "daemon/session/reading_thread.h"
#include "daemon/transport/socket_link.h"
#include "daemon/transport/socket_readers.h"
#include "daemon/transport/vigil.h"
#include "host/process/descriptors.h"

namespace koine {

class SocketLink::SocketDirectRead final : public DirectRead {
 public:
  SocketDirectRead(std::shared_ptr<SocketLink> link, std::shared_ptr<DirectReadState> state, int alarm)
      : link_(std::move(link)), state_(std::move(state)), alarm_(alarm) {
    of_this_thread = this;
  }
  ~SocketDirectRead() override {
    if (of_this_thread == this) of_this_thread = nullptr;
    state_->end();
    close_own(alarm_);
  }

  bool await_input(bool worked) override {
    if (worked) ++state_->jobs;
    // No visit, since the socket goes unheard meanwhile.
    if (link_->has_leftovers_ && !state_->over) return read();
    ++state_->visits;
    link_->flush(Lock(link_->mutex_));
    if (state_->over) return false;

    std::array<pollfd, 2> sources{
        {{.fd = link_->wire_.descriptor(), .events = POLLIN}, {.fd = alarm_, .events = POLLIN}}};
    state_->listening = true;
    const auto has_input = [&] { return poll(sources.data(), sources.size(), 0) != 0; };
    if (std::exchange(has_links_due_, false)) link_->readers_.rounds.flush_here([&] { return !has_input(); });
    if (!vigil_.keep(has_input)) poll(sources.data(), sources.size(), -1);
    vigil_.begin_work();
    ++state_->visits;
    state_->listening = false;
    if (eventfd_t count = 0; sources[1].revents != 0) eventfd_read(alarm_, &count);
    if (sources[0].revents == 0 || state_->over) return !state_->over;
    return read();
  }

  void wake() override {
    if (std::this_thread::get_id() != direct_reader_) eventfd_write(alarm_, 1);
  }

  /// Whether the calling thread will flush the links that are due now. The end of its direct read does so too.
  static bool undertake_flush() {
    return of_this_thread != nullptr && (of_this_thread->has_links_due_ = !of_this_thread->state_->over);
  }

 private:
  static inline constinit thread_local SocketDirectRead* of_this_thread = nullptr;

  /// A long pipeline is taken a few requests at a time, whose memory is then used again while it is warm.
  static constexpr std::size_t messages_at_a_time = 6;

  bool read() {
    const Lock reading(link_->reading_);
    if (!link_->connection_ || !link_->connection_->wants_input()) return false;
    if (!link_->read_once(reading, messages_at_a_time)) return false;
    // The next reader may be waiting on the socket already, which tells of no leftovers.
    if (state_->over && link_->has_leftovers_) link_->read_once(reading);
    return true;
  }

  std::shared_ptr<SocketLink> link_;
  std::shared_ptr<DirectReadState> state_;
  int alarm_;
  std::thread::id direct_reader_ = std::this_thread::get_id();
  Vigil<> vigil_;
  bool has_links_due_ = false;
};

void SocketLink::flush_later(const Lock&, Flush when) {
  if (awaits_room_ || std::exchange(flush_posted_, true)) return;
  readers_.rounds.add_due(shared_from_this());
  if (when == Flush::soon || !SocketDirectRead::undertake_flush()) readers_.rounds.flush_soon();
}

bool SocketLink::may_be_read_by_worker(const Lock&) const {
  return !awaits_room_ && !closing_ && !broken_ && !input_ended_;
}

std::unique_ptr<DirectRead> SocketLink::read_directly() {
  const Lock lock(mutex_);
  if (direct_read_ || !may_be_read_by_worker(lock)) return nullptr;
  if (crowd_ != nullptr) {
    // By way of the I/O thread, which sees to what the crowd may just be reading.
    end_direct_read(lock);
    return nullptr;
  }
  auto state = std::make_shared<DirectReadState>();
  state->end = [weak = weak_from_this(), own = state.get()] {
    const auto self = weak.lock();
    if (!self) return;
    const Lock lock(self->mutex_);
    if (self->direct_read_.get() == own) self->end_direct_read(lock);
  };
  if (!readers_.direct.watch(state)) return nullptr;
  const int alarm = open_own([] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); });
  if (alarm < 0) return nullptr;
  stop_watching(lock);
  direct_read_ = state;
  direct_reader_ = std::this_thread::get_id();
  direct_reader_alarm_ = alarm;
  return std::make_unique<SocketDirectRead>(shared_from_this(), std::move(state), alarm);
}

void SocketLink::end_direct_read() {
  const Lock lock(mutex_);
  if (crowd_ != nullptr) crowd_->relieve_from(*this);
  end_direct_read(lock);
}

void SocketLink::end_direct_read(const Lock& lock) {
  if (!is_read_by_worker(lock)) return;
  dismiss_worker(lock);
  resume_reading();
}

void SocketLink::dismiss_worker(const Lock&) {
  direct_reader_ = {};
  if (crowd_ != nullptr) std::exchange(crowd_, nullptr)->remove(wire_.descriptor());
  if (!direct_read_) return;
  std::exchange(direct_read_, nullptr)->over = true;
  readers_.rounds.flush_soon();
  eventfd_write(direct_reader_alarm_, 1);
}

bool SocketLink::join_crowd() {
  const Lock lock(mutex_);
  if (direct_reader_ != std::this_thread::get_id() || !direct_read_) return false;
  // A crowd hears only of what is still in the socket.
  if (has_leftovers_ || !standing_.may_join()) return false;
  flush(lock);
  Crowd* const crowd = may_be_read_by_worker(lock) ? readers_.crowd_for(wire_.descriptor()) : nullptr;
  if (crowd == nullptr || !crowd->add(wire_.descriptor(), shared_from_this())) return false;
  dismiss_worker(lock);
  crowd_ = crowd;
  standing_.note_joining();
  return true;
}

void SocketLink::read_in_crowd() {
  const Lock reading(reading_);
  if (const Lock lock(mutex_); crowd_ == nullptr || has_leftovers_) return;
  if (wants_input(reading) && (read_once(reading, no_messages) || !read_needs_room_) && !input_ended_) return;
  leave_crowd(Leaving::freely);
}

void SocketLink::serve_in_crowd() {
  // It runs them as it goes, after the lock below has been given up.
  ReadingThread this_thread;
  const Lock reading(reading_);
  {
    const Lock lock(mutex_);
    if (crowd_ == nullptr || !has_leftovers_) return;
    direct_reader_ = std::this_thread::get_id();
  }
  read_once(reading);
}

void SocketLink::flush_in_crowd(Clock::duration taken) {
  Lock lock(mutex_);
  if (crowd_ != nullptr) direct_reader_ = {};
  flush(lock);
  if (standing_.count_visit(taken)) return;
  lock.unlock();
  leave_crowd(Leaving::barred);
}

void SocketLink::leave_crowd(Leaving manner) {
  const Lock lock(mutex_);
  if (crowd_ == nullptr || (manner == Leaving::if_silent && standing_.take_liveliness())) return;
  if (manner == Leaving::barred) standing_.bar();
  end_direct_read(lock);
}

}  // namespace koine

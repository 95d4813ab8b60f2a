// The reading of a socket, while it is lent to the thread that runs its workspace.
#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "daemon/process/descriptors.h"
#include "daemon/session/connection.h"
#include "daemon/transport/loan_watch.h"
#include "daemon/transport/socket_link.h"

namespace koine {

class SocketLink::SocketLoan final : public Loan {
 public:
  SocketLoan(std::shared_ptr<SocketLink> link, std::shared_ptr<LoanState> state, int alarm)
      : link_(std::move(link)), state_(std::move(state)), alarm_(alarm) {}
  ~SocketLoan() override {
    state_->reclaim();
    close_own(alarm_);
  }

  bool await_input(bool worked) override {
    ++state_->visits;
    if (worked) ++state_->jobs;
    link_->flush(Lock(link_->mutex_));
    if (state_->over) return false;

    std::array<pollfd, 2> sources{
        {{.fd = link_->wire_.descriptor(), .events = POLLIN}, {.fd = alarm_, .events = POLLIN}}};
    state_->listening = true;
    poll(sources.data(), sources.size(), -1);
    ++state_->visits;
    state_->listening = false;
    if (eventfd_t count = 0; sources[1].revents != 0) eventfd_read(alarm_, &count);
    if (sources[0].revents == 0 || state_->over) return !state_->over;

    const Lock reading(link_->reading_);
    return link_->connection_ && link_->connection_->wants_input() && link_->read_once(reading);
  }

  void wake() override {
    if (std::this_thread::get_id() != borrower_) eventfd_write(alarm_, 1);
  }

 private:
  std::shared_ptr<SocketLink> link_;
  std::shared_ptr<LoanState> state_;
  int alarm_;
  std::thread::id borrower_ = std::this_thread::get_id();
};

std::unique_ptr<Loan> SocketLink::lend() {
  const Lock lock(mutex_);
  if (loan_ || awaits_room_ || closing_ || broken_ || input_ended_) return nullptr;
  auto state = std::make_shared<LoanState>();
  state->reclaim = [weak = weak_from_this(), own = state.get()] {
    const auto self = weak.lock();
    if (!self) return;
    const Lock lock(self->mutex_);
    if (self->loan_.get() == own) self->end_loan(lock);
  };
  if (!loans_.watch(state)) return nullptr;
  const int alarm = open_own([] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); });
  if (alarm < 0) return nullptr;
  stop_watching(lock);
  loan_ = state;
  borrower_ = std::this_thread::get_id();
  borrower_alarm_ = alarm;
  return std::make_unique<SocketLoan>(shared_from_this(), std::move(state), alarm);
}

void SocketLink::end_loan(const Lock&) {
  if (!loan_) return;
  std::exchange(loan_, nullptr)->over = true;
  eventfd_write(borrower_alarm_, 1);
  resume_reading();
}

}  // namespace koine

#pragma once

#include <atomic>
#include <memory>

#include "daemon/isolation/template_process.h"
#include "daemon/isolation/worker_process.h"

namespace koine {

/// One of the places that max-isolated-workspaces allows. Thread-safe.
class Seat {
 public:
  /// Throws `Fault::limit` where all are taken.
  Seat(std::atomic<std::size_t>& taken, std::size_t most);
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat() { leave(); }

  void leave();

 private:
  std::atomic<std::size_t>& taken_;
  std::atomic<bool> is_left_ = false;
};

/// A template's child.
class ChildProcess final : public WorkerProcess {
 public:
  ChildProcess(Hatchling hatchling, std::weak_ptr<TemplateProcess> parent, Poller& poller);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() override;

  /// It sets about meeting them at once. These two throw as `Templates::start` does.
  void send_wishes(const ProcessWishes& wishes, const TemplateProcess& parent);
  /// Waits until it has met them. False where it has died first.
  bool finish_set_up(const ProcessWishes& wishes, const TemplateProcess& parent);
  /// After that false: how it died, as far as its keeper tells.
  std::string describe_death();
  /// It leaves the seat when it ends or is told to.
  void occupy(std::shared_ptr<Seat> seat);

  [[nodiscard]] int pid() const override { return pid_; }
  int take_socket() override { return socket_.release(); }
  [[nodiscard]] std::size_t memory_bytes() const override;
  void on_end(KeptProcess::EndAction action) override { kept_->on_end(std::move(action)); }
  void kill(std::string reason) override;
  void signal(int number, bool to_group) override;
  void spare_descendants() override;
  void note_program(std::string_view language) override;

 private:
  const std::weak_ptr<TemplateProcess> parent_;
  const std::shared_ptr<KeptProcess> kept_;
  control::Descriptor socket_;
  int pid_ = 0;
  std::atomic<bool> are_descendants_spared_ = false;
  std::shared_ptr<Seat> seat_;
};

}  // namespace koine

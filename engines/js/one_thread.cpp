// The one thread for the parts of Node that keep their state in thread-local variables.

#include "engines/js/one_thread.h"

#include <future>
#include <mutex>
#include <semaphore>
#include <thread>
#include <utility>

#include "engines/js/convert.h"
#include "engines/js/natives.h"

namespace koine::js {
namespace {

std::atomic<bool> is_started = false;

class OneThread {
 public:
  OneThread() {
    is_started = true;
    std::thread([this] {
      while (true) {
        posted_.acquire();
        std::exchange(task_, {})();
      }
    }).detach();
  }

  void run(std::packaged_task<void()> task) {
    const std::lock_guard lock(turn_);
    std::future<void> done = task.get_future();
    task_ = std::move(task);
    posted_.release();
    done.get();
  }

 private:
  std::mutex turn_;
  std::packaged_task<void()> task_;
  std::binary_semaphore posted_{0};
};

/// onOneThread(task), for a short task that calls no script. It is not stopped half way.
Handle on_one_thread(InJs& js, const Arguments& arguments) {
  static auto& thread = *new OneThread;
  const Ref task = wrap(js, arguments[0]);
  const auto call = [&, waiting = logical_thread()] {
    const StandIn stand_in(waiting);
    task->call({.result = Pass::discard});
  };
  // On the loop it may be a library that serves others, after the request that started it has been stopped.
  const auto reason = EngineEntry::current()->is_turn() ? CallAbroad::Reason::delivery : CallAbroad::Reason::aside;
  abroad(js, [&] { thread.run(std::packaged_task<void()>(call)); }, reason);
  return js.undefined();
}

}  // namespace

bool has_one_thread() { return is_started; }

void add_one_thread_natives(Natives& natives) { natives.add<on_one_thread>("onOneThread"); }

}  // namespace koine::js

#include "daemon/live/follow_up.h"

#include <future>

#include "host/awaited_activity.h"
#include "host/jobs.h"

namespace koine {

void follow_up_write(Jobs& jobs, std::function<void()> work) {
  constexpr std::chrono::milliseconds longest_wait{100};
  // Work that throws breaks the promise, which ends the wait too.
  const auto done = std::make_shared<std::promise<void>>();
  if (AwaitedActivity* const writer = AwaitedActivity::current()) {
    const auto ended = std::make_shared<std::future<void>>(done->get_future());
    writer->before_reply(ended.get(), [ended, until = Clock::now() + longest_wait] { ended->wait_until(until); });
  }
  jobs.add({}, [done, work = std::move(work)] {
    work();
    done->set_value();
  });
}

}  // namespace koine

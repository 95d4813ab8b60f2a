#include "host/threads/interrupter.h"

#include <algorithm>
#include <thread>

#include "kobject/activity_frame.h"

namespace koine {

using namespace std::chrono_literals;

void Interrupter::start(const std::vector<Engine*>& engines) {
  on_any_stop(
      [](void* context) {
        auto& self = *static_cast<Interrupter*>(context);
        const std::lock_guard lock(self.mutex_);
        ++self.alerts_;
        self.alerted_.notify_all();
      },
      this);
  std::thread([this] { serve(nullptr); }).detach();
  for (Engine* engine : engines) std::thread([this, engine] { serve(engine); }).detach();
}

void Interrupter::serve(Engine* engine) {
  std::uint64_t heard = 0;
  Clock::time_point since;
  bool unfinished = false;
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      const auto news = [&] { return alerts_ != heard; };
      if (unfinished) {
        // Eager at first, and ever more patient with native code that will not stop.
        alerted_.wait_for(lock, std::clamp<Clock::duration>((Clock::now() - since) / 16, 1ms, 500ms), news);
      } else {
        alerted_.wait(lock, news);
      }
      if (news()) since = Clock::now();
      heard = alerts_;
    }
    unfinished = ActivityFrame::rouse_stopped();
    if (engine != nullptr && engine->interrupt()) unfinished = true;
  }
}

}  // namespace koine

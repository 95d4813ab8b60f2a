#pragma once

#include <string>
#include <string_view>

#include "daemon/process/inheritance.h"
#include "daemon/transport/io.h"

namespace koine {

class Health;

/// Tells systemd how the daemon is, by the protocol of sd_notify(3). With no notify socket it does nothing.
/// On the loop's thread, so a loop that hangs also starves the watchdog.
class Supervisor {
 public:
  Supervisor(const Inheritance& inheritance, const IoLoop& loop, Health& health)
      : inheritance_(inheritance), health_(health), next_beat_(loop) {}

  /// Also starts feeding the watchdog, for as long as no engine is stuck.
  void ready();
  /// `more` is how much longer than usual that may take.
  void stopping(std::chrono::milliseconds more = {});

 private:
  void beat();
  void tell(std::string_view news) const;

  const Inheritance& inheritance_;
  Health& health_;
  Alarm next_beat_;
  std::string last_complaint_;
};

}  // namespace koine

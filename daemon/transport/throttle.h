#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <string>

#include "daemon/transport/io.h"

namespace koine {

/// Slows the guessing of tokens, for each source apart. Right tokens wait their turn with the wrong ones, or the wait
/// itself would give the verdict. On the loop's thread, and never destroyed.
class Throttle {
 public:
  enum class Turn : std::uint8_t { now, later, refused };

  explicit Throttle(const IoLoop& loop) : next_tick_(loop) {}

  /// When a token from `source` may be judged. If `later`, then `judge` runs at that time.
  Turn ask(const std::string& source, std::function<void()> judge);
  void note_wrong(const std::string& source);

 private:
  struct Record {
    /// Wrong tokens, less one for each tick since.
    int debt = 0;
    std::list<std::function<void()>> waiting;
  };

  void schedule_tick();
  void tick();

  std::map<std::string, Record> records_;
  Alarm next_tick_;
};

}  // namespace koine

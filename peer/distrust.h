#pragma once

#include <cstddef>
#include <memory>

#include "peer/message.h"

// The rules of a guarded link, whose other end may send any bytes.
namespace koine::peer {

/// Throws `Fault::denied` unless the question is of a kind that is allowed by name.
void check_question(const Message& question);

/// The reason for a stop, with nothing in it that is large or live.
Error disarmed(const Error& reason);

/// Counts what one thread takes in for one piece of work. A result can be made of any number of answers, so no limit on
/// messages bounds it.
class Intake {
 public:
  /// While a question is served, it and its own answers count: on top of the work that it `is_nested` in.
  Intake(const Message& question, bool is_nested);
  Intake(const Intake&) = delete;
  Intake& operator=(const Intake&) = delete;
  ~Intake();

  /// Both throw `Fault::limit`.
  static void before_asking(const std::shared_ptr<Activity>& activity);
  static void count(const Message& answer);

 private:
  std::size_t weight_before_;
};

}  // namespace koine::peer

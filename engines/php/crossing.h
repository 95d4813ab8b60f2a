#pragma once

#include <optional>

#include "engines/common/crossing.h"
#include "engines/php/lock.h"
#include "engines/php/zend.h"
#include "kobject/function_ref.h"

namespace koine::php {

class TopLevel;

/// Proof that this thread holds PHP's lock, and the state of one entry. An entry starts a chain of frames of its
/// own, so a backtrace ends where another language called in.
class InPhp {
 public:
  InPhp(const InPhp&) = delete;
  InPhp& operator=(const InPhp&) = delete;

  /// For the callbacks that PHP makes.
  static InPhp& current();

  /// Throws PHP's pending exception, if it has one, as an Error.
  void check() {
    if (EG(exception) != nullptr) throw_pending();
  }
  /// The innermost running frame, of an outer entry, whose variables are those of `top_level`.
  [[nodiscard]] zend_execute_data* top_level_frame(const TopLevel* top_level) const;
  [[nodiscard]] bool is_outermost() const { return outer_ == nullptr; }

  /// An Error on its way through this entry's frames, and the PHP object that stands for it there.
  struct Passing {
    Owned thrown;
    std::optional<Error> error;
  };
  /// An exception that has come home.
  Passing returning;
  /// An exit, stop or jump. Apart from the other, since `finally` blocks run while it passes.
  Passing ending;

 private:
  friend class EngineEntry;

  InPhp();
  ~InPhp();
  [[noreturn]] void throw_pending();

  InPhp* outer_;
  zend_execute_data* outer_frame_;
  zend_object* outer_exception_;
  const zend_op* outer_throw_site_;
  zend_class_entry* outer_fake_scope_;
  TopLevel* outer_top_level_;
  std::uintptr_t outer_stack_floor_;
  bool in_fiber_;
  zend_execute_data bottom_{};
};

/// Takes the lock, boots PHP if need be, and runs `body` with the names of `top_level`, or with none if that is null.
/// A fatal error jumps over the frames of `body`, so nothing there may depend on a destructor but memory.
void run_in_php(TopLevel* top_level, FunctionRef<void(InPhp&)> body);

/// As `run_in_php`, but only where that takes no waiting. Returns whether it ran.
bool try_in_php(TopLevel* top_level, FunctionRef<void(InPhp&)> body);

template <typename Body>
auto enter(TopLevel* top_level, const Body& body) {
  return result_through<InPhp&>([&](const auto& call) { run_in_php(top_level, call); }, body);
}

/// The one way from PHP into C++: what `body` throws is raised in PHP.
void from_script(FunctionRef<void(InPhp&)> body);

/// Lets others have their turn. Throws in a forked child, where there are none.
void step_out();
/// Takes up PHP's work after others have had their turn. Throws if PHP met a fatal error meanwhile.
void resume();

/// Runs `body`, which may call other languages and must not touch PHP.
template <typename Body>
auto abroad(InPhp&, const Body& body) {
  struct CallAbroad {
    CallAbroad() { step_out(); }
    CallAbroad(const CallAbroad&) = delete;
    ~CallAbroad() { php_lock().step_in(); }
  };
  const auto run = [](const auto& call) {
    {
      const CallAbroad away;
      call();
    }
    resume();
  };
  return result_through(run, body);
}

}  // namespace koine::php

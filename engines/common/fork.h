#pragma once

namespace koine {

inline bool process_has_forked = false;

/// Says, while it lives, that this thread's fork is a template's, whose child is a whole host and no script's fork.
/// For `Engine::fork`.
class TemplateFork {
 public:
  TemplateFork() { is_active = true; }
  TemplateFork(const TemplateFork&) = delete;
  TemplateFork& operator=(const TemplateFork&) = delete;
  ~TemplateFork() { is_active = false; }

  static bool active() { return is_active; }

 private:
  static inline thread_local bool is_active = false;
};

/// Whether this process is a script's fork, where the daemon's other threads are gone and their locks may be held.
inline bool in_forked_child() { return process_has_forked; }
/// For the child, as from `pthread_atfork`.
inline void note_forked_child() {
  if (!TemplateFork::active()) process_has_forked = true;
}

}  // namespace koine

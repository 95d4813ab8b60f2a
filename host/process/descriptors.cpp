#include "host/process/descriptors.h"

#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <vector>

#include "host/process/process.h"

namespace koine {
namespace {

std::mutex table_mutex;
/// By number. Never destroyed: threads close descriptors until the process ends.
std::vector<bool>& owned = *new std::vector<bool>;

void note(const std::lock_guard<std::mutex>& /*lock*/, int descriptor) {
  if (descriptor < 0) return;
  if (descriptor >= std::ssize(owned)) owned.resize(descriptor + 1);
  owned[descriptor] = true;
}

void close_all_in_child() {
  for (int descriptor = 0; descriptor < std::ssize(owned); ++descriptor) {
    if (owned[descriptor]) close(descriptor);
  }
  owned.clear();
  table_mutex.unlock();
}

}  // namespace

void disown_descriptors_at_fork() {
  pthread_atfork([] { table_mutex.lock(); }, [] { table_mutex.unlock(); }, close_all_in_child);
}

int open_own(FunctionRef<int()> open) {
  const std::lock_guard lock(table_mutex);
  const int descriptor = out_of_scripts_way(open());
  note(lock, descriptor);
  return descriptor;
}

void keep_own(int descriptor) { note(std::lock_guard(table_mutex), descriptor); }

void close_own(int descriptor) {
  const std::lock_guard lock(table_mutex);
  if (descriptor < 0 || descriptor >= std::ssize(owned) || !owned[descriptor]) return;
  owned[descriptor] = false;
  close(descriptor);
}

}  // namespace koine

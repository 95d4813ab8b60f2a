#pragma once

#include <sys/mman.h>

#include <array>
#include <atomic>

#include "engines/python/py_ref.h"

namespace koine::python {

/// Spares a large copy into Python its page faults, which cost as much as making the objects. While one exists, a new
/// arena gets all its pages in one call. From the first on, some freed arenas are kept for the next copy, though the
/// kernel may take their pages when it runs short.
class EagerArenas {
 public:
  /// A shorter list would leave much of an arena unused.
  static constexpr std::size_t fewest_items = 8192;

  explicit EagerArenas(InPython& /*python*/) {
    if (usual.alloc == nullptr) {
      PyObject_GetArenaAllocator(&usual);
      PyObjectArenaAllocator eager{.ctx = usual.ctx, .alloc = allocate, .free = release};
      PyObject_SetArenaAllocator(&eager);
    }
    ++count;
  }
  EagerArenas(const EagerArenas&) = delete;
  EagerArenas& operator=(const EagerArenas&) = delete;
  ~EagerArenas() { --count; }

 private:
  /// Python's frames come from the same allocator, in smaller blocks.
  static constexpr std::size_t arena_size = std::size_t{1} << 20U;
  /// MADV_POPULATE_WRITE and MADV_FREE, which older headers lack.
  static constexpr int populate = 23;
  static constexpr int free_lazily = 8;

  static void* allocate(void* context, std::size_t size) {
    if (size != arena_size) return usual.alloc(context, size);
    for (auto& slot : kept) {
      if (void* const arena = slot.exchange(nullptr)) return arena;
    }
    void* const arena = usual.alloc(context, size);
    if (arena != nullptr && count > 0) madvise(arena, size, populate);
    return arena;
  }

  static void release(void* context, void* arena, std::size_t size) {
    if (size == arena_size && madvise(arena, size, free_lazily) == 0) {
      for (auto& slot : kept) {
        if (void* empty = nullptr; slot.compare_exchange_strong(empty, arena)) return;
      }
    }
    usual.free(context, arena, size);
  }

  static inline PyObjectArenaAllocator usual{};
  /// Atomic, since a subinterpreter may have a GIL of its own.
  static inline std::array<std::atomic<void*>, 32> kept{};
  static inline thread_local int count = 0;
};

}  // namespace koine::python

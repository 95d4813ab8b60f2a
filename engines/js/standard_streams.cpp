#include "engines/js/standard_streams.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <uv.h>

#include <array>

namespace koine::js {
namespace {

struct Noted {
  bool was_blocking = false;
  dev_t device = 0;
  ino_t inode = 0;
};

std::array<Noted, 3> streams;

}  // namespace

void note_standard_streams() {
  for (int descriptor = 0; Noted& noted : streams) {
    struct stat file{};
    if (fstat(descriptor, &file) == 0) {
      noted = {
          .was_blocking = (fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0, .device = file.st_dev, .inode = file.st_ino};
    }
    ++descriptor;
  }
}

void restore_standard_streams() {
  uv_tty_reset_mode();
  for (int descriptor = 0; const Noted& noted : streams) {
    struct stat file{};
    if (noted.was_blocking && fstat(descriptor, &file) == 0 && file.st_dev == noted.device &&
        file.st_ino == noted.inode) {
      fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) & ~O_NONBLOCK);
    }
    ++descriptor;
  }
}

}  // namespace koine::js

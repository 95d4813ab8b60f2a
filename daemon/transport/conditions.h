#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "daemon/transport/web_message.h"

namespace koine {

/// One state of a file.
struct FileVersion {
  /// A strong one, with its quotes and no comma.
  std::string etag;
  std::chrono::sys_seconds modified;
  std::uint64_t size;
};

struct FilePart {
  /// 200, 206, 304, 412 or 416.
  unsigned status;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// What a GET or HEAD is to get, by its conditions and its range, as RFC 9110 has them. Several ranges get the whole.
FilePart select_part(const WebHead& head, const FileVersion& file);

}  // namespace koine

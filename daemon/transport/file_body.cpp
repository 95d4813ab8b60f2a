#include "daemon/transport/file_body.h"

#include <unistd.h>

#include <algorithm>

#include "host/process/descriptors.h"

namespace koine {

FileBody::~FileBody() { close_own(descriptor_); }

std::string FileBody::read_piece() {
  constexpr std::uint64_t piece_bytes = std::uint64_t{128} << 10U;
  std::string piece(std::min(left_, piece_bytes), '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(pread(descriptor_, piece.data(), piece.size(), static_cast<off_t>(next_)));
  piece.resize(std::max<ssize_t>(size, 0));
  next_ += piece.size();
  left_ -= piece.size();
  return piece;
}

}  // namespace koine

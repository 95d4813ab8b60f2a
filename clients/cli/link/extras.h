#pragma once

#include <memory>
#include <string>

#include "clients/cli/base/line_editor.h"
#include "clients/cli/link/channel.h"
#include "clients/cli/link/stream.h"

namespace koine::cli {

struct Endpoint;

/// The parts that need libraries which are slow to load. Only `koine-full` has them; see full/.
struct Extras {
  std::unique_ptr<Stream> (*open_tls)(const Endpoint&, Deadline);
  std::unique_ptr<Channel> (*open_web)(std::unique_ptr<Stream>, const Endpoint&, Deadline);
  std::unique_ptr<LineEditor> (*open_editor)(Completer);
};

}  // namespace koine::cli

#pragma once

#include <list>
#include <memory>
#include <vector>

#include "daemon/settings.h"
#include "daemon/transport/io.h"
#include "daemon/transport/socket_file.h"

namespace koine {

class LoanWatch;
struct Services;

/// The addresses that the daemon listens on. On the loop's thread.
class Listeners {
 public:
  /// Binds them all, so that a mistake shows before the engines boot; clients wait in the backlog. Throws Error.
  explicit Listeners(const Settings& settings);

  void start(const IoLoop& loop, LoanWatch& loans, Services& services);
  /// Takes no more clients, and removes the socket files.
  void close();

 private:
  struct Bound {
    Address address;
    int descriptor;
  };

  std::list<SocketFile> files_;
  std::vector<Bound> bound_;
  std::vector<std::unique_ptr<Listener>> accepting_;
};

}  // namespace koine

#include "daemon/process/socket_file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "kobject/error.h"
#include "protocol/address.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_listen(const fs::path& path, const std::string& cause) {
  throw Error(Fault::invalid, "cannot listen on " + path.string() + ": " + cause);
}

/// Anyone may make a folder under the temporary directory, so one that is there already proves nothing.
void make_private_folder(const fs::path& folder) {
  mkdir(folder.c_str(), S_IRWXU);
  struct stat found{};
  if (lstat(folder.c_str(), &found) != 0) cannot_listen(folder, std::strerror(errno));
  if (!S_ISDIR(found.st_mode) || found.st_uid != getuid() || (found.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    cannot_listen(folder, "it is not a folder of this user's alone");
  }
}

void remove_if_stale(const fs::path& path, const sockaddr_un& address) {
  struct stat found{};
  if (lstat(path.c_str(), &found) != 0) return;
  if (!S_ISSOCK(found.st_mode)) cannot_listen(path, "a file that is no socket is there");
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool stale =
      connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 && errno == ECONNREFUSED;
  close(probe);
  if (!stale) cannot_listen(path, "it is in use: another daemon is already listening there");
  unlink(path.c_str());
}

}  // namespace

void prepare_folder_of(const fs::path& file) {
  const fs::path folder = file.parent_path();
  if (folder.filename().native().starts_with("koine-") && folder == private_socket_folder())
    make_private_folder(folder);
}

SocketFile::SocketFile(const fs::path& path)
    : path_(fs::absolute(path)), descriptor_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof address.sun_path) {
    cannot_listen(path,
                  "a socket's path can be at most " + std::to_string(sizeof address.sun_path - 1) + " bytes long");
  }
  path.native().copy(address.sun_path, path.native().size());
  prepare_folder_of(path);
  remove_if_stale(path, address);
  // Linux gives the file the socket's own mode, so there is no moment at which others could connect.
  if (fchmod(descriptor_, S_IRUSR | S_IWUSR) != 0 ||
      bind(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(descriptor_, SOMAXCONN) != 0) {
    cannot_listen(path, std::strerror(errno));
  }
}

SocketFile::~SocketFile() { unlink(path_.c_str()); }

}  // namespace koine

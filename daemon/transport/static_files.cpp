#include "daemon/transport/static_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <format>

#include "daemon/process/settings.h"
#include "daemon/transport/conditions.h"
#include "daemon/transport/file_body.h"
#include "daemon/transport/media_types.h"
#include "host/process/descriptors.h"
#include "kobject/error.h"

namespace koine {
namespace {

/// Gives -1 where there is nothing that may be opened, and throws where the daemon itself is at fault.
int open_to_serve(const std::filesystem::path& file, int flags) {
  const int descriptor = open_own([&] { return open(file.c_str(), flags | O_CLOEXEC); });
  if (descriptor >= 0 || errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == ELOOP ||
      errno == ENAMETOOLONG) {
    return descriptor;
  }
  throw Error(Fault::unavailable, std::string("cannot open a static file: ") + std::strerror(errno));
}

bool is_served_name(const std::string& name) {
  return !name.empty() && !name.starts_with('.') && name.find('/') == std::string::npos &&
         name.find('\0') == std::string::npos;
}

/// The time of the last change to the inode, since a copy may keep the time of modification.
FileVersion version_of(const struct stat& facts) {
  return {.etag = std::format("\"{:x}-{:x}-{:x}.{:x}\"", facts.st_ino, facts.st_size, facts.st_ctim.tv_sec,
                              facts.st_ctim.tv_nsec),
          .modified = std::chrono::sys_seconds(std::chrono::seconds(facts.st_mtim.tv_sec)),
          .size = static_cast<std::uint64_t>(facts.st_size)};
}

WebResponse send_file(const WebHead& head, std::shared_ptr<FileBody> body, const FileVersion& version,
                      std::string media_type) {
  const FilePart part = select_part(head, version);
  if (part.status == 412) return plain_response(412, "the file has changed");
  if (part.status == 416) {
    return plain_response(416, "the range is outside the file",
                          {{"Content-Range", "bytes */" + std::to_string(version.size)}});
  }
  WebResponse response{.status = part.status,
                       .content_type = std::move(media_type),
                       .headers = {{"ETag", version.etag},
                                   {"Last-Modified", http_date(version.modified)},
                                   {"Cache-Control", "no-cache"},
                                   {"Accept-Ranges", "bytes"},
                                   {"X-Content-Type-Options", "nosniff"}}};
  if (part.status == 206) {
    response.headers.emplace_back("Content-Range",
                                  std::format("bytes {}-{}/{}", part.first, part.first + part.count - 1, version.size));
  }
  body->select(part.first, part.count);
  if (head.method == "GET" && body->left() > 0) response.body = body->read_piece();
  if (body->left() > 0) response.rest = std::move(body);
  return response;
}

}  // namespace

struct StaticFiles::Found {
  /// Null unless it is a regular file that may be served.
  std::shared_ptr<FileBody> body{};
  struct stat facts{};
};

StaticFiles::StaticFiles(const Settings& settings) : folder_(settings.network.static_folder) {
  if (!has_folder()) return;
  std::vector own{settings.network.token_file, settings.network.tls_key, settings.config_file, settings.state.file};
  for (const TokenScope& scope : settings.network.scopes) own.push_back(scope.token_file);
  std::erase(own, std::filesystem::path());
  for (const auto& file : own) secrets_.push_back(std::filesystem::weakly_canonical(file));
  if (settings.state.file.empty()) return;
  for (const char* ending : {"-wal", "-shm", "-journal"}) {
    secrets_.push_back(std::filesystem::weakly_canonical(settings.state.file) += ending);
  }
}

/// The folder is looked up anew, since a deployment may turn a link to another.
bool StaticFiles::may_serve(const std::filesystem::path& real) const {
  std::error_code missing;
  const std::filesystem::path root = std::filesystem::canonical(folder_, missing);
  const auto [past_root, inside] = std::mismatch(root.begin(), root.end(), real.begin(), real.end());
  return !missing && past_root == root.end() && std::all_of(inside, real.end(), is_served_name) &&
         std::ranges::count(secrets_, real) == 0;
}

/// It judges what the links have led to, and then opens that very file, so no change in between can mislead it.
StaticFiles::Found StaticFiles::find(const std::filesystem::path& relative) const {
  Found found;
  const int place = open_to_serve(folder_ / relative, O_PATH);
  if (place < 0) return found;
  const FileBody closes_place(place);
  const std::filesystem::path by_descriptor = "/proc/self/fd/" + std::to_string(place);
  if (fstat(place, &found.facts) != 0 || !S_ISREG(found.facts.st_mode)) return found;
  if (!may_serve(std::filesystem::read_symlink(by_descriptor))) return found;
  const int readable = open_to_serve(by_descriptor, O_RDONLY);
  if (readable >= 0) found.body = std::make_shared<FileBody>(readable);
  return found;
}

std::optional<WebResponse> StaticFiles::answer(const WebHead& head, const Segments& path) const {
  const std::string index = "index.html";
  Segments names = path;
  if (names.back().empty()) names.back() = index;
  if (!std::ranges::all_of(names, is_served_name)) return {};
  std::filesystem::path relative;
  for (const std::string& name : names) relative /= name;

  Found found = find(relative);
  const bool lacks_slash = S_ISDIR(found.facts.st_mode) && !path.back().empty() && find(relative / index).body;
  if (!found.body && !lacks_slash) return {};
  if (head.method != "GET" && head.method != "HEAD") {
    return plain_response(405, "only GET is served here", {{"Allow", "GET, HEAD"}});
  }
  if (!lacks_slash) return send_file(head, std::move(found.body), version_of(found.facts), media_type_of(relative));
  // Else the page's relative links would lead to the folder above.
  std::string location = head.target;
  location.insert(std::min(location.find('?'), location.size()), "/");
  return plain_response(301, "this folder's address ends with a slash", {{"Location", location}});
}

}  // namespace koine

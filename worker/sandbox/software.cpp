#include "worker/sandbox/software.h"

#include <set>

namespace koine::sandbox {

Software find_software(const std::vector<std::string>& libraries) {
  namespace fs = std::filesystem;
  Software software{.paths = {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys/devices/system/cpu"}};
  for (const char* name :
       {"alternatives", "fonts", "ld.so.cache", "localtime", "mime.types", "php", "protocols", "services",
        "ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs"}) {
    software.paths.push_back(fs::path("/etc") / name);
  }

  std::set<fs::path> prefixes{fs::read_symlink("/proc/self/exe").parent_path().parent_path()};
  for (const fs::path library : libraries) {
    const fs::path folder = library.lexically_normal().parent_path();
    if (folder.filename() == "lib") prefixes.insert(folder.parent_path());
  }
  for (const fs::path& prefix : prefixes) {
    // Not all of it: a prefix such as ~/.local also holds its user's data.
    for (const char* part :
         {"bin", "lib", "libexec", "share/icu", "share/rubygems", "share/terminfo", "share/zoneinfo", "ssl/cacert.pem",
          "ssl/cert.pem", "ssl/openssl.cnf", "etc/fonts", "fonts", "share/fontconfig"}) {
      software.paths.push_back(prefix / part);
    }
    software.program_folders += (prefix / "bin").string() + ':';
  }
  software.program_folders += "/usr/local/bin:/usr/bin:/bin";
  return software;
}

}  // namespace koine::sandbox

#include "daemon/isolation/sandbox_plan.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

namespace koine {
namespace {

namespace fs = std::filesystem;

/// The sockets tell what the settings cannot: the ports that the system chose, and what systemd passed.
void close_listeners(control::SandboxPlan& plan) {
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    int listens = 0;
    socklen_t size = sizeof listens;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 || listens == 0) continue;
    sockaddr_storage place{};
    size = sizeof place;
    getsockname(descriptor, reinterpret_cast<sockaddr*>(&place), &size);
    if (place.ss_family != AF_UNIX) {
      plan.closed_ports.push_back(ntohs(reinterpret_cast<const sockaddr_in&>(place).sin_port));
    } else if (const auto& name = reinterpret_cast<const sockaddr_un&>(place).sun_path; name[0] == '/') {
      plan.secrets.emplace_back(std::string(name, strnlen(name, sizeof name)));
    }
  }
}

/// Servers and nodes come and go while a template lasts, so their ports are closed wherever they are.
void close_cluster(control::SandboxPlan& plan, const ClusterSettings& cluster) {
  constexpr std::uint16_t valkeys_usual_port = 6379;
  if (!cluster.valkey) return;
  plan.cluster_ports = {cluster.advertise->port};
  for (const auto& server : cluster.valkey->servers) plan.cluster_ports.push_back(server.port);
  if (!cluster.valkey->master_name.empty()) plan.cluster_ports.push_back(valkeys_usual_port);
}

void hide_daemons_files(control::SandboxPlan& plan, const Settings& settings) {
  const NetworkSettings& network = settings.network;
  const fs::path default_socket = parse_address(default_address()).path;
  plan.secrets = {settings.config_file,
                  network.token_file,
                  network.tls_key,
                  default_socket,
                  fs::path(default_socket).replace_filename("koine.token"),
                  settings.cluster.password_file};
  for (const TokenScope& scope : network.scopes) plan.secrets.push_back(scope.token_file);
  for (const Address& address : settings.listen) plan.secrets.emplace_back(address.path);
  if (!settings.state.file.empty()) {
    // SQLite puts its companions beside the file that a link leads to.
    const fs::path state = fs::weakly_canonical(settings.state.file);
    plan.secrets.push_back(settings.state.file);
    for (const char* ending : {"-wal", "-shm", "-journal"}) {
      (settings.check_only ? plan.secrets : plan.coming_secrets).emplace_back(state.string() + ending);
    }
  }
  plan.sealed = settings.modules;
  plan.sealed.insert(plan.sealed.end(), {network.static_folder, network.tls_cert, settings.cluster.ca_file});
  for (auto* paths : {&plan.secrets, &plan.sealed}) {
    std::erase(*paths, fs::path());
    for (fs::path& path : *paths) path = settings.surroundings.folder / path;
  }
}

}  // namespace

std::optional<control::SandboxPlan> plan_sandbox(const TemplateSettings& wanted, const Settings& settings) {
  if (!wanted.sandbox) return std::nullopt;
  control::SandboxPlan plan{
      .read = wanted.sandbox->read, .write = wanted.sandbox->write, .network = wanted.sandbox->network};
  hide_daemons_files(plan, settings);
  close_listeners(plan);
  close_cluster(plan, settings.cluster);
  for (const auto& [name, other] : settings.templates) {
    if (other.sandbox) std::ranges::copy(other.sandbox->write, std::back_inserter(plan.untrusted));
  }
  return plan;
}

FileIdentities identify_files(const std::optional<control::SandboxPlan>& plan) {
  FileIdentities identities;
  if (!plan) return identities;
  for (const auto* paths : {&plan->read, &plan->write, &plan->secrets, &plan->coming_secrets, &plan->sealed}) {
    for (const fs::path& path : *paths) {
      struct stat found{};
      stat(path.c_str(), &found);
      identities.emplace_back(found.st_dev, found.st_ino);
    }
  }
  return identities;
}

}  // namespace koine

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "worker/control/messages.h"
#include "worker/keeper/keeper.h"
#include "worker/template/template.h"

namespace {

bool is_socket(int descriptor) {
  struct stat found{};
  return fstat(descriptor, &found) == 0 && S_ISSOCK(found.st_mode);
}

bool is_child(int pid) {
  siginfo_t found{};
  return pid > 0 && waitid(P_PID, pid, &found, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace koine;
  const std::string_view role = argc == 3 ? argv[1] : "";
  if (role == "keeper") {
    prctl(PR_SET_NAME, "koine-keeper");
    if (const auto child = static_cast<int>(std::strtol(argv[2], nullptr, 10)); is_child(child)) keep(child);
  } else if (role == "template" && is_socket(control::keeper_socket) && is_socket(control::template_socket)) {
    continue_under_keeper(control::keeper_socket);
    close(control::keeper_socket);
    run_template({argv[1], role.size()});
  }
  std::cerr << "koine-worker is a part of koined, which starts it for isolated workspaces\n";
  return 2;
}

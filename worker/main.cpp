#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "worker/control/messages.h"
#include "worker/gateway/gateway.h"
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
  const std::string_view role = argc > 1 ? argv[1] : "";
  const auto number = [&](int index) {
    return index < argc ? static_cast<int>(std::strtol(argv[index], nullptr, 10)) : 0;
  };
  const bool can_be_template = argc == 3 && is_socket(control::keeper_socket) && is_socket(control::template_socket);
  if (role == "keeper" && is_child(number(2))) {
    prctl(PR_SET_NAME, "koine-keeper");
    keep(number(2), {.init = number(3), .gateway = number(4)});
  } else if (role == "gateway" && is_socket(control::gateway_socket)) {
    prctl(PR_SET_NAME, "koine-gateway");
    run_gateway(control::gateway_socket);
  } else if (role == "sandboxed" && can_be_template) {
    run_sandboxed_template(argv[2]);
  } else if (role == "template" && can_be_template) {
    continue_under_keeper(control::keeper_socket);
    close(control::keeper_socket);
    run_template({argv[1], role.size()});
  }
  std::cerr << "koine-worker is a part of koined, which starts it for isolated workspaces\n";
  return 2;
}

#include "clients/cli/full/parts.h"
#include "clients/cli/program.h"

int main(int argc, char** argv) {
  using namespace koine::cli;
  const Extras extras{.open_tls = open_tls, .open_web = open_web, .open_editor = open_editor};
  return run_program(argc, argv, &extras);
}

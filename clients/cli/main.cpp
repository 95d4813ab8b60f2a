#include "clients/cli/program.h"

int main(int argc, char** argv) { return koine::cli::run_program(argc, argv, nullptr); }

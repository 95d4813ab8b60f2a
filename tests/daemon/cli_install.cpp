#include "tests/daemon/cli_support.h"

using namespace koine::test;

TEST_CASE_FIXTURE(Shell, "an installed tree works from its own parts after it is moved") {
  const Finished installing = run({.arguments = {"cmake", "--install", build_folder(), "--prefix", folder / "first"}});
  REQUIRE_MESSAGE(installing.status == 0, installing.err);
  output("mv first 'new home' && ln -s 'new home/bin/koine' link");

  save("session", ".py\nprint(koine.eval('js', '6') * koine.eval('ruby', '7'), open('/proc/self/maps').read())\n");
  const std::string loaded = output("./link repl <session");
  CHECK(loaded.starts_with("42 "));
  CHECK(loaded == has("new home/lib/libkobject.so"));
  CHECK(loaded.find(build_folder().string() + '/') == std::string::npos);

  CHECK(read_file(folder / "new home/share/man/man1/koine.1") == has("keep\\-going"));
  CHECK(read_file(folder / "new home/share/man/man1/koined.1") == has("\\-\\-listen"));
}

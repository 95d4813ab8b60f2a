#include "tests/daemon/cli_support.h"

using namespace koine::test;

namespace {

struct Repository : Shell {
  Repository() { output("git init -q 'a repo'"); }

  void commit(const std::string& author, const std::string& subject, const std::string& edit) const {
    output("cd 'a repo' && " + edit + " && git add -A && GIT_CONFIG_GLOBAL=/dev/null git -c user.name=" + author +
           " -c user.email=a@example.com commit -q --allow-empty --date=2031-05-09T10:00Z -m " + subject);
  }

  static std::string report(const std::string& arguments) {
    return "koine run \"$PROJECT/examples/release_report.md\" -- " + arguments;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Repository, "the release report takes the smallest histories") {
  CHECK(output(report("'a repo'")) == has("No commits."));
  commit("NA", "Start", "true");
  const std::string text = output("cd 'a repo' && " + report(""));
  CHECK(text == has("1 commit by 1 author, 2031-05-09 to 2031-05-09\n0 lines added and 0 removed in 0 files\n"));
  CHECK(text == has("1        0        0  NA\n"));
}

TEST_CASE_FIXTURE(Repository, "the release report says where history is missing") {
  const std::string outside = failure(1, "GIT_CEILING_DIRECTORIES=$PWD/.. " + report(""));
  CHECK(outside == has("Cannot read a git history in " + std::filesystem::canonical(folder.path()).string()));
  CHECK(outside == has("Name a repository"));
  commit("A", "First", "seq 100 >list");
  commit("A", "Second", "echo 101 >>list");
  commit("A", "Third", "seq 2 >>list");
  const std::string text = output("git clone -q --depth 2 \"file://$PWD/a repo\" part && " + report("part"));
  CHECK(text == has("2 commits by 1 author"));
  CHECK(text == has("2 lines added and 0 removed in 1 file\nThis is a shallow clone"));
}

TEST_CASE_FIXTURE(Repository, "the release report takes odd names, binary files, renames and a range") {
  commit("'李 \"Q\" O|Neil'", "'Add a list'", "seq 30 >$'a\\tb\\nc'; printf '\\0' >binary");
  commit("null", "$'fix: \\e[31m'", "git mv a?b?c 'commit 1' && echo 31 >>'commit 1'");
  const std::string text = output(report("'a repo'"));
  CHECK(text == has("2 commits by 2 authors"));
  CHECK(text == has("31 lines added and 0 removed in 3 files"));
  CHECK(text == has("1       30        0  李 \"Q\" O|Neil\n"));
  CHECK(text == has("1        1        0  Fixes\n"));
  CHECK(text == has("1        1        0  commit 1\n"));
  CHECK(text.find('\x1b') == std::string::npos);
  CHECK(output(report("'a repo' HEAD~..HEAD")) == has("1 commit by 1 author"));
  CHECK(failure(1, report("'a repo' --output=x")) == has("Cannot read"));
}

// `koine run --private` beside PHP's own command.
#include <doctest/doctest.h>

#include <sstream>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

struct Program {
  std::string title;
  std::string code{};
};

std::vector<Program> programs() {
  std::vector<Program> found;
  std::istringstream lines(read_file(project_folder() / "tests/daemon/scripts/php_programs.txt"));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("--- ")) {
      found.push_back({line});
    } else {
      found.back().code += line + "\n";
    }
  }
  return found;
}

Finished run_in(const TemporaryFolder& folder, std::vector<std::string> command, const std::string& file) {
  command.push_back(folder / file);
  return run({.arguments = command, .folder = folder.path(), .environment = {"PHPRC=" + folder.path().string()}});
}

Finished run_privately(const TemporaryFolder& folder, const std::string& file) {
  return run_in(folder, {koine_program(), "run", "--engines", "php"}, file);
}

}  // namespace

TEST_SUITE_BEGIN("PHP" * doctest::skip(lacks_php()));

TEST_CASE("a program prints and ends as it does under PHP's own command") {
  const TemporaryFolder folder;
  write_file(folder / "php.ini", "display_errors=0\nlog_errors=1\nzend.assertions=-1\nprecision=5\n");
  REQUIRE(!programs().empty());
  for (const Program& program : programs()) {
    INFO(program.title);
    write_file(folder / "main.php", program.code);
    const Finished stock = run_in(folder, {"php"}, "main.php");
    const Finished hosted = run_privately(folder, "main.php");
    CHECK(hosted.out == stock.out);
    CHECK(hosted.err == stock.err);
    CHECK(hosted.status == stock.status);
  }
}

TEST_CASE("a private run completes the files that its program left open") {
  const TemporaryFolder folder;
  write_file(folder / "main.php", R"(<?php
    function begin($name) { $file = new SplFileObject("compress.zlib://$name", 'w'); $file->fwrite($name); return $file; }
    $stream = gzopen('stream', 'w'); fwrite($stream, 'stream');
    $held = begin('held'); register_shutdown_function(function () use ($held) {});
    $ring = new stdClass; $ring->self = $ring; $ring->file = begin('ring');
    session_save_path(__DIR__); session_id('one'); session_start(); $_SESSION['n'] = 1;
    throw new Exception('even so');)");
  CHECK(run_privately(folder, "main.php").status == 1);
  CHECK(run({.arguments = {"zcat", "-f", "stream", "held", "ring"}, .folder = folder.path()}).out == "streamheldring");
  CHECK(read_file(folder / "sess_one") == "n|i:1;");
}

TEST_CASE("after a failure, shutdown functions and destructors run as they do under PHP's own command") {
  const TemporaryFolder folder;
  write_file(folder / "php.ini", "display_errors=0\nzend.exception_ignore_args=1\n");
  for (const std::string failure :
       {"throw new Exception('late');", "trigger_error('gave up', E_USER_ERROR);", "eval('not code');",
        "class Half implements Countable {}", "$a = [&$a]; $b = [&$b]; $a == $b;",
        "ini_set('memory_limit', '16M'); str_repeat('x', 1 << 25);"}) {
    INFO(failure);
    write_file(folder / "main.php", R"(<?php ob_start(); echo 'buffered';
      register_shutdown_function(fn () => print_r(error_get_last()));
      $object = new class { function __destruct() { echo 'gone'; } };)" +
                                        failure);
    const Finished hosted = run_privately(folder, "main.php");
    CHECK(hosted.out == run_in(folder, {"php"}, "main.php").out);
    CHECK(hosted.status == 1);
  }
}

TEST_CASE("a program that is reached through a link finds its neighbours") {
  const TemporaryFolder folder;
  write_file(folder / "tool/word.php", "<?php echo 'found ';");
  write_file(folder / "tool/main.php",
             "<?php require __DIR__ . '/word.php'; require 'word.php'; echo basename($argv[0]);");
  std::filesystem::create_symlink("tool/main.php", folder / "link.php");
  CHECK(run_privately(folder, "link.php").out == "found found link.php");
}

TEST_SUITE_END();

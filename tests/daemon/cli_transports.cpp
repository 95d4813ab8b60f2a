#include <csignal>
#include <format>
#include <optional>

#include "tests/daemon/cli_support.h"

using namespace koine::test;

namespace {

/// A shell whose folder has the files `token` and `cert.pem`, for a daemon with one network listener.
struct RemoteShell : Shell {
  explicit RemoteShell(const std::string& listener, const std::string& configuration = "") {
    save("token", "a-long-enough-secret-for-the-tests\r\n");
    std::filesystem::permissions(folder / "token", std::filesystem::perms::owner_read);
    std::vector<std::string> flags{"--engines", "python", "--listen", listener, "--token-file", folder / "token"};
    save("koine.toml", configuration);
    save("ui.token", "a-secret-for-the-scoped-token");
    std::filesystem::permissions(folder / "ui.token", std::filesystem::perms::owner_read);
    flags.insert(flags.end(), {"--config", folder / "koine.toml"});
    if (listener.starts_with("tls:") || listener.starts_with("https:")) {
      make_certificate();
      flags.insert(flags.end(), {"--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"});
    }
    daemon.emplace(flags).connect();
    const std::string announcement = "listening on " + listener.substr(0, listener.rfind(':') + 1);
    REQUIRE(eventually([&] { return daemon->log() == has(announcement); }));
    const std::string log = daemon->log();
    port = std::to_string(std::stoi(log.substr(log.find(announcement) + announcement.size())));
  }

  void make_certificate() const {
    const Finished made =
        run({.arguments = {"openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=test", "-addext",
                           "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"},
             .folder = folder.path()});
    REQUIRE_MESSAGE(made.status == 0, made.err);
  }

  std::optional<Daemon> daemon;
  std::string port;
};

/// `koine` is the command with the options that reach the daemon.
void check_commands(const Shell& shell, const std::string& koine) {
  CHECK(shell.output(koine + "eval -l py 'print(\"é\"); len(\"x\" * 9)'") == "é\n9\n");
  CHECK(shell.output(koine + "eval -l py '\"x\" * 3_000_000' | wc -c") == "3000001\n");
  CHECK(shell.output("echo 'def f(): return koine.args[0]' | " + koine + "run -w lab -l py -- given") == "");
  CHECK(shell.output(koine + "call -w lab -l py f") == "given\n");
  CHECK(shell.output(koine + "set a.b 1 && " + koine + "wait a.b 1 && " + koine + "get a") == "{\"b\":1}\n");
  const Finished raised = shell.sh(koine + "eval -l py 'print(1); 1 / 0'");
  CHECK((raised.status == 1 && raised.out == "1\n" && raised.err == has("ZeroDivisionError")));
  CHECK(shell.failure(124, koine + "eval -l py -t 0.5 'while True: pass'") == has("koine:"));

  Process spinning(shell.command(koine + "eval -w lab -l py 'shared.spinning = True\nwhile True: pass'"));
  shell.output(koine + "wait spinning true");
  spinning.signal(SIGINT);
  CHECK(spinning.wait() == 130);
  CHECK(shell.output(koine + "eval -w lab -l py -t 30 'shared.spinning = False; 1'") == "1\n");
}

}  // namespace

TEST_CASE("the commands work over every transport") {
  struct Route {
    std::string listener;
    std::string scheme;
    std::string query{};
  };
  for (const auto& [listener, scheme, query] : std::vector<Route>{{"tcp", "tcp"},
                                                                  {"tcp", "tcp", "?framing=lsp"},
                                                                  {"tls", "tls"},
                                                                  {"http", "http"},
                                                                  {"http", "ws"},
                                                                  {"https", "https"},
                                                                  {"https", "wss"}}) {
    const std::string route = scheme + query;
    INFO(route);
    const RemoteShell shell(std::format("{}:127.0.0.1:0{}", listener, query));
    const std::string address = std::format("'{}:127.0.0.1:{}{}'", scheme, shell.port, query);
    check_commands(shell, "koine --token-file token --ca-file cert.pem --connect " + address + ' ');
    const std::string isolated = "koine eval --token-file token --ca-file cert.pem -l py -c " + address;
    CHECK(shell.output(isolated + " --isolated 'import os; os.system(\"echo child\")'") == "child\n0\n");
    CHECK(shell.failure(2, isolated + " --here 1") == has("needs a daemon on a Unix socket"));
    const std::string by_variables = "KOINE_ADDRESS=" + address + " koine --ca-file cert.pem get a.b";
    CHECK(shell.output("KOINE_TOKEN=$(cat token) " + by_variables) == "1\n");
    CHECK(shell.failure(1, "KOINE_TOKEN=wrong " + by_variables) == has("token"));
  }
}

TEST_CASE("a certificate must be trusted, and name the host") {
  const RemoteShell shell("tls:127.0.0.1:0");
  const std::string status = "koine status --token-file token ";
  CHECK(shell.failure(69, status + "-c tls:127.0.0.1:" + shell.port) == has("--ca-file"));
  CHECK(shell.failure(69, status + "--ca-file cert.pem -c tls:localhost:" + shell.port) == has("hostname mismatch"));
  CHECK(shell.failure(2, status + "--ca-file token -c tls:127.0.0.1:" + shell.port) == has("PEM"));
}

TEST_CASE("the system's authorities are trusted, or those that OpenSSL's variables name") {
  const RemoteShell shell("tls:127.0.0.1:0");
  const std::string keys = "koine keys --token-file token -c tls:127.0.0.1:" + shell.port;
  CHECK(shell.output("SSL_CERT_FILE=cert.pem " + keys) == "");
  shell.output("mkdir -p ssl/certs && cp cert.pem ssl/certs/ca-certificates.crt");
  CHECK(shell.output("env -u SSL_CERT_FILE unshare -rm sh -c 'mount --bind ssl /etc/ssl && " + keys + "'") == "");
}

TEST_CASE("every command works as far as a scoped token allows") {
  for (const std::string scheme : {"tcp", "http"}) {
    CAPTURE(scheme);
    const RemoteShell shell(scheme + ":127.0.0.1:0", R"(timeout-ms = 40000
[[token]]
name = "ui"
token-file = "ui.token"
methods = ["call", "get", "set", "keys", "observe"]
read = ["state"]
write = ["state"]
call = ["count"]
)");
    const std::string address = std::format("-c {}:127.0.0.1:{} ", scheme, shell.port);
    shell.output("koine --token-file token " + address + R"(eval -l py 'shared.state = {"n": 0}
def count(by, times=1):
    print("not for the token")
    shared.state.n += by * times
    return shared.state.n
shared.count = count')");
    const std::string koine = "koine --token-file ui.token " + address;
    CHECK(shell.output(koine + "call count 2 --kwarg times=3") == "6\n");
    CHECK(shell.output(koine + "call count 1 --json -t 30") == "7\n");
    CHECK(shell.output(koine + "set state.m 1").empty());
    CHECK(shell.output(koine + "keys state") == "n\nm\n");
    CHECK(shell.output(koine + "wait state.n 7").empty());
    CHECK(shell.output(koine + "get state.n") == "7\n");
    CHECK(prints(Process(shell.command("exec " + koine + "watch state.n")), "7\n"));
    CHECK(shell.failure(1, koine + "call count 1 -t 50") == has("longer than 40000 ms"));
    CHECK(shell.failure(1, koine + "call state") == has("may not call 'state'"));
  }
}

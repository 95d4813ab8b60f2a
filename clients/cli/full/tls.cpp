#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "clients/cli/base/console.h"
#include "clients/cli/base/failure.h"
#include "clients/cli/full/parts.h"
#include "clients/cli/link/endpoint.h"
#include "clients/cli/link/socket.h"

namespace koine::cli {
namespace {

using Context = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

/// Where the distributions keep their authorities. OpenSSL's own defaults name the toolchain's.
constexpr std::array system_bundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                    "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
constexpr const char* system_folder = "/etc/ssl/certs";

void trust_system(SSL_CTX* context) {
  const std::string file(environment("SSL_CERT_FILE"));
  const std::string folders(environment("SSL_CERT_DIR"));
  if (!file.empty()) {
    SSL_CTX_load_verify_file(context, file.c_str());
  } else if (const auto bundle = std::ranges::find_if(system_bundles, is_file); bundle != system_bundles.end()) {
    SSL_CTX_load_verify_file(context, *bundle);
  }
  SSL_CTX_load_verify_dir(context, folders.empty() ? system_folder : folders.c_str());
}

Context trusting(const std::optional<std::string>& ca_file) {
  Context context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (!ca_file) {
    trust_system(context.get());
  } else if (SSL_CTX_load_verify_file(context.get(), ca_file->c_str()) != 1) {
    throw UsageError("cannot read PEM certificates from " + *ca_file);
  }
  return context;
}

class TlsStream final : public Stream {
 public:
  TlsStream(const Endpoint& endpoint, Deadline deadline)
      : session_(SSL_new(trusting(endpoint.ca_file).get()), SSL_free), socket_(connect_to(endpoint.address, deadline)) {
    SSL_set_fd(session_.get(), socket_.get());
    expect_host(endpoint.address.host);
    if (persevere([&] { return SSL_connect(session_.get()); }, deadline)) return;
    throw Unreachable("no TLS connection to " + endpoint.address.text + ": " + handshake_problem());
  }

  std::size_t read_some(std::span<char> buffer, Deadline deadline) override {
    check_interrupt();
    std::size_t count = 0;
    persevere([&] { return SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &count); }, deadline);
    return count;
  }

  void write(std::string_view bytes, Deadline deadline) override {
    std::size_t count = 0;
    persevere([&] { return SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &count); }, deadline);
  }

 private:
  void expect_host(const std::string& host) {
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session_.get()), host.c_str()) == 1) return;
    SSL_set1_host(session_.get(), host.c_str());
    SSL_set_tlsext_host_name(session_.get(), host.c_str());
  }

  /// Repeats an OpenSSL call until it is done, and says whether it succeeded.
  bool persevere(const std::function<int()>& attempt, Deadline deadline) {
    for (;;) {
      ERR_clear_error();
      const int state = SSL_get_error(session_.get(), attempt());
      if (state != SSL_ERROR_WANT_READ && state != SSL_ERROR_WANT_WRITE) return state == SSL_ERROR_NONE;
      wait_for(socket_.get(), state == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline);
    }
  }

  [[nodiscard]] std::string handshake_problem() const {
    if (const long verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
      return std::string(X509_verify_cert_error_string(verdict)) + " (--ca-file names the certificates to trust)";
    }
    const char* const reason = ERR_reason_error_string(ERR_get_error());
    return reason == nullptr ? "the connection ended" : reason;
  }

  std::unique_ptr<SSL, decltype(&SSL_free)> session_;
  Descriptor socket_;
};

}  // namespace

std::unique_ptr<Stream> open_tls(const Endpoint& endpoint, Deadline deadline) {
  return std::make_unique<TlsStream>(endpoint, deadline);
}

}  // namespace koine::cli

#include "daemon/transport/wire.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "daemon/session/passed_descriptors.h"
#include "daemon/transport/io.h"
#include "host/process/descriptors.h"
#include "kobject/error.h"

namespace koine {
namespace {

using State = Wire::State;

constexpr std::chrono::seconds longest_farewell{2};
constexpr std::size_t most_farewells = 1024;

[[noreturn]] void cannot_use(const std::string& what, const std::filesystem::path& file) {
  const unsigned long problem = ERR_get_error();
  const char* const reason =
      ERR_SYSTEM_ERROR(problem) ? std::strerror(ERR_GET_REASON(problem)) : ERR_reason_error_string(problem);
  ERR_clear_error();
  throw Error(Fault::invalid, "cannot use " + file.string() + " as " + what + ": " + (reason ? reason : "unknown"));
}

std::shared_ptr<SSL_CTX> make_tls_context(const SSL_METHOD* method) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(method), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(),
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

Wire::Progress socket_progress(ssize_t size, State blocked) {
  if (size > 0) return {.state = State::moved, .bytes = static_cast<std::size_t>(size)};
  if (size == 0) return {.state = State::ended};
  return {.state = errno == EAGAIN || errno == EINTR ? blocked : State::failed};
}

/// Discards a socket's input until it ends or the time is up. Only its own wait keeps it alive.
class Farewell : public std::enable_shared_from_this<Farewell> {
 public:
  static inline std::size_t count = 0;

  Farewell(const IoLoop& loop, int descriptor) : wire_(descriptor, nullptr), watcher_(loop, descriptor), alarm_(loop) {
    ++count;
    alarm_.set(longest_farewell, [this] { watcher_.cancel(); });
  }
  ~Farewell() { --count; }

  void discard() {
    const State state = wire_.read(Wire::chunk()).state;
    if (state == State::ended || state == State::failed || !alarm_.is_set()) return;
    watcher_.wait(DescriptorWatcher::Event::input, [self = shared_from_this()] { self->discard(); });
  }

 private:
  Wire wire_;
  DescriptorWatcher watcher_;
  Alarm alarm_;
};

}  // namespace

TlsIdentity::TlsIdentity(std::filesystem::path certificate, std::filesystem::path key)
    : certificate_(std::move(certificate)), key_(std::move(key)) {
  reload();
}

void TlsIdentity::reload() {
  std::shared_ptr<SSL_CTX> fresh = make_tls_context(TLS_server_method());
  SSL_CTX* const context = fresh.get();
  // OpenSSL would ask for a passphrase on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  ERR_clear_error();
  if (SSL_CTX_use_certificate_chain_file(context, certificate_.c_str()) != 1) {
    cannot_use("a PEM certificate", certificate_);
  }
  if (SSL_CTX_use_PrivateKey_file(context, key_.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    cannot_use("the certificate's PEM key, with no passphrase", key_);
  }
  context_ = std::move(fresh);
}

TlsTrust::TlsTrust(const std::filesystem::path& authorities) : context_(make_tls_context(TLS_client_method())) {
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  ERR_clear_error();
  if (authorities.empty()) {
    SSL_CTX_set_default_verify_paths(context_.get());
  } else if (SSL_CTX_load_verify_locations(context_.get(), authorities.c_str(), nullptr) != 1) {
    cannot_use("PEM certificates", authorities);
  }
}

std::span<char> Wire::chunk() {
  thread_local const auto buffer = std::make_unique_for_overwrite<std::array<char, chunk_bytes>>();
  return *buffer;
}

Wire::Wire(SSL_CTX* context, int descriptor)
    : descriptor_(descriptor), tls_(context != nullptr ? SSL_new(context) : nullptr) {
  if (context == nullptr) return;
  if (tls_ == nullptr || SSL_set_fd(tls_, descriptor) != 1) {
    SSL_free(tls_);
    close_own(descriptor);
    throw std::bad_alloc();
  }
}

Wire::Wire(int descriptor, const TlsIdentity* tls) : Wire(tls != nullptr ? tls->context_.get() : nullptr, descriptor) {
  if (tls_ != nullptr) SSL_set_accept_state(tls_);
}

Wire::Wire(int descriptor, const TlsTrust& trust, const std::string& host) : Wire(trust.context_.get(), descriptor) {
  SSL_set_connect_state(tls_);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_), host.c_str()) == 1) return;
  if (SSL_set1_host(tls_, host.c_str()) != 1) throw Error(Fault::invalid, "no certificate can be for " + host);
  SSL_set_tlsext_host_name(tls_, host.c_str());
}

Wire::State Wire::shake_hands() {
  const std::lock_guard lock(tls_mutex_);
  ERR_clear_error();
  const State state = tls_progress(SSL_do_handshake(tls_), 0).state;
  if (state != State::failed && state != State::ended) return state;
  const long verdict = SSL_get_verify_result(tls_);
  if (verdict == X509_V_OK) throw Error(Fault::unavailable, "the TLS handshake failed");
  throw Error(Fault::denied, std::string("its certificate is refused: ") + X509_verify_cert_error_string(verdict));
}

Wire::~Wire() {
  if (tls_ != nullptr) SSL_free(tls_);
  close_own(descriptor_);
}

// These make their system calls themselves. The C library's are cancellation points, at two atomic operations each.

Wire::Progress Wire::read(std::span<char> buffer) {
  if (tls_ == nullptr) {
    return socket_progress(
        syscall(SYS_recvfrom, descriptor_, buffer.data(), buffer.size(), MSG_DONTWAIT, nullptr, nullptr),
        State::needs_input);
  }
  const std::lock_guard lock(tls_mutex_);
  ERR_clear_error();
  std::size_t size = 0;
  const int outcome = SSL_read_ex(tls_, buffer.data(), buffer.size(), &size);
  return tls_progress(outcome, size);
}

Wire::Progress Wire::read(std::span<char> buffer, PassedDescriptors& passed) {
  iovec bytes{.iov_base = buffer.data(), .iov_len = buffer.size()};
  alignas(cmsghdr) std::array<char, CMSG_LEN(PassedDescriptors::most * sizeof(int))> control;
  msghdr message{.msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t size = syscall(SYS_recvmsg, descriptor_, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const cmsghdr* const header = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header != nullptr && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
    std::vector<int> numbers((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(numbers.data(), CMSG_DATA(header), numbers.size() * sizeof(int));
    for (const int number : numbers) passed.adopt(number);
    if ((message.msg_flags & MSG_CTRUNC) != 0) passed = {};
  }
  return socket_progress(size, State::needs_input);
}

Wire::Progress Wire::write(std::string_view bytes) {
  if (tls_ == nullptr) {
    return socket_progress(
        syscall(SYS_sendto, descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL, nullptr, 0),
        State::needs_room);
  }
  const std::lock_guard lock(tls_mutex_);
  if (SSL_is_init_finished(tls_) == 0) return {.state = State::failed};
  ERR_clear_error();
  std::size_t size = 0;
  const int outcome = SSL_write_ex(tls_, bytes.data(), bytes.size(), &size);
  return tls_progress(outcome, size);
}

Wire::Progress Wire::tls_progress(int outcome, std::size_t bytes) {
  const int problem = SSL_get_error(tls_, outcome);
  // This may be a worker, whose scripts use the same queue of errors.
  ERR_clear_error();
  switch (problem) {
    case SSL_ERROR_NONE:
      return {.state = State::moved, .bytes = bytes};
    case SSL_ERROR_WANT_READ:
      return {.state = State::needs_input};
    case SSL_ERROR_WANT_WRITE:
      return {.state = State::needs_room};
    case SSL_ERROR_ZERO_RETURN:
      return {.state = State::ended};
    default:
      return {.state = State::failed};
  }
}

bool Wire::is_hung_up() const {
  pollfd state{.fd = descriptor_};
  return poll(&state, 1, 0) > 0;
}

std::size_t Wire::in_flight() const {
  int bytes = 0;
  ioctl(descriptor_, SIOCOUTQ, &bytes);
  return bytes;
}

void Wire::take_leave(const IoLoop& loop) {
  if (tls_ != nullptr) {
    const std::lock_guard lock(tls_mutex_);
    SSL_shutdown(tls_);
    ERR_clear_error();
  }
  shutdown(descriptor_, SHUT_WR);
  if (Farewell::count >= most_farewells) return;
  const int copy = open_own([this] { return fcntl(descriptor_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); });
  if (copy >= 0) std::make_shared<Farewell>(loop, copy)->discard();
}

}  // namespace koine

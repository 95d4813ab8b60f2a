#include "daemon/access/secrets.h"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include <vector>

#include "kobject/error.h"

namespace koine {

Digest digest_of(std::string_view token) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> secret(bytes);
  if (RAND_bytes(secret.data(), static_cast<int>(bytes)) != 1) {
    throw Error(Fault::invalid, "there is no randomness for a token");
  }
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : secret) (text += digits[byte >> 4U]) += digits[byte & 15U];
  return text;
}

}  // namespace koine

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <openssl/evp.h>

#include "crypto/key.hpp"

// This takes the place of OpenSSL's function in the tests, and behaves as it did before 3.0.3: with no key it
// reports success and does not start a new message.
extern "C" int EVP_MAC_init(EVP_MAC_CTX *context, const unsigned char *key, size_t size,
                            const OSSL_PARAM parameters[]) {
    static const auto real = reinterpret_cast<decltype(&EVP_MAC_init)>(dlsym(RTLD_NEXT, "EVP_MAC_init"));
    return key ? real(context, key, size, parameters) : 1;
}

namespace opr {
namespace {

TEST(KeyedHash, StartsAnewForEachMessage) {
    Digest key;
    key.bytes.fill('k');
    KeyedHash hash(key);
    for (View earlier : {"", "message", "another"}) {
        hash(earlier);
        EXPECT_EQ(to_hex(hash("message").view()),
                  "63a375b8a62b7025b0b00fb07b716b44a608692b5ff609e31bdc7e2219548646");
    }
}

} // namespace
} // namespace opr

// A token file, and each of its words as a bearer token.
#include <sstream>

#include "fuzz.h"
#include "gateway/tokens.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using splatcollide::fuzz::Require;
  const std::string text(data, data + size);
  const auto tokens = splatcollide::server::Tokens::Parse(text);
  if (!tokens.ok()) return 0;
  Require(!tokens->Authenticate("").ok() && !tokens->Authenticate("Bearer ").ok(),
          "no token lets nobody in");
  Require(!tokens->Authenticate("Bearer " + std::string(size + 1, 'x')).ok(),
          "a token that is not in the file lets nobody in");

  size_t accepted = 0;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    tokens->Authenticate(word).IgnoreError();
    accepted += tokens->Authenticate("Bearer " + word).ok() ? 1 : 0;
  }
  Require(accepted >= tokens->size(), "every token in the file is accepted");
  return 0;
}

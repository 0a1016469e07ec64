// Reads MessagePack in place, as a code object's metadata is written. Damage ends the reading; it never
// faults.
#pragma once

#include <cstdint>
#include <string_view>

namespace hipx::gpu::elf {

class MessagePack {
 public:
  explicit MessagePack(std::string_view bytes) : rest_(bytes) {}

  // Each takes the next value. One of another type is skipped, and reads as empty or 0.
  std::string_view text();
  uint64_t number();  // or a boolean
  void skip();

  // `visit()` must take one value.
  template <class Visit>
  void forEachElement(Visit visit) {
    for (uint64_t left = open(Type::Array); left > 0 && !isDamaged_; left--) visit();
  }

  // `visit(key)` may take the value, which is skipped otherwise.
  template <class Visit>
  void forEachEntry(Visit visit) {
    for (uint64_t left = open(Type::Map); left > 0 && !isDamaged_; left--) {
      const std::string_view key = text();
      const size_t before = rest_.size();
      visit(key);
      if (rest_.size() == before) skip();
    }
  }

  std::string_view rest() const { return rest_; }
  bool isDamaged() const { return isDamaged_; }

 private:
  enum class Type : uint8_t { Number, Text, Array, Map, Other };
  struct Token {
    Type type = Type::Other;
    uint64_t value = 0;  // or the number of elements
    std::string_view bytes = {};
  };

  Token next();
  Token nextOf(Type type);
  uint64_t open(Type type) { return nextOf(type).value; }
  void skipChildren(Token token);
  std::string_view take(uint64_t count);
  uint64_t takeBigEndian(unsigned width);

  std::string_view rest_;
  bool isDamaged_ = false;
};

}  // namespace hipx::gpu::elf

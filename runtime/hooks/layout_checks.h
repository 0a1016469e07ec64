// What the generated checks of the schema are made of.
#pragma once

#include <cstddef>
#include <cstring>

#include "hooks/function.h"

namespace hipx::checks {

using hooks::kSizeOf;

#define HIPX_CHECK_FIELD(Record, field, offset, size)                                                     \
  static_assert(                                                                                          \
      offsetof(Record, field) == (offset) && ((size) == 0 || kSizeOf<decltype(Record::field)> == (size)), \
      #Record "::" #field)

__attribute__((error("a bit-field is not where the schema says"))) void misplacedBitField();

// No constant expression tells where a bit-field lies, but the optimiser can: among bits that are all set,
// clearing the field must clear just those that the schema names.
template <class Record, class Clear>
__attribute__((always_inline)) inline void checkBits(size_t offset, int shift, int width, Clear clear) {
  constexpr size_t kSlack = sizeof(unsigned long long);
  union {
    Record record;
    unsigned char bytes[sizeof(Record) + kSlack];
  } storage;
  unsigned long long bits = ~0ULL;
  std::memcpy(storage.bytes + offset, &bits, sizeof bits);
  clear(storage.record);
  std::memcpy(&bits, storage.bytes + offset, sizeof bits);
  const bool misplaced = ~bits != (~0ULL >> (64 - width)) << shift;
  if (__builtin_constant_p(misplaced) && misplaced) misplacedBitField();
}

#define HIPX_CHECK_BIT_FIELD(Record, field, offset, shift, width)                       \
  __attribute__((used)) static void check##Record##field() {                            \
    checkBits<Record>(offset, shift, width, [](Record& record) { record.field = {}; }); \
  }

}  // namespace hipx::checks

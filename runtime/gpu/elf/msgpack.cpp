#include "gpu/elf/msgpack.h"

namespace hipx::gpu::elf {

std::string_view MessagePack::take(uint64_t count) {
  if (count > rest_.size()) {
    isDamaged_ = true;
    rest_ = {};
    return {};
  }
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

uint64_t MessagePack::takeBigEndian(unsigned width) {
  uint64_t value = 0;
  for (const char byte : take(width)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

MessagePack::Token MessagePack::next() {
  const auto tag = static_cast<unsigned>(takeBigEndian(1));
  const auto within = [tag](unsigned first, unsigned last) { return tag >= first && tag <= last; };
  if (tag <= 0x7f) return {Type::Number, tag};
  if (within(0x80, 0x8f)) return {Type::Map, tag - 0x80};
  if (within(0x90, 0x9f)) return {Type::Array, tag - 0x90};
  if (within(0xa0, 0xbf)) return {Type::Text, 0, take(tag - 0xa0)};
  if (within(0xc2, 0xc3)) return {Type::Number, tag - 0xc2};
  if (within(0xcc, 0xcf)) return {Type::Number, takeBigEndian(1U << (tag - 0xcc))};
  if (within(0xd0, 0xd3)) return {Type::Number, takeBigEndian(1U << (tag - 0xd0))};
  if (within(0xd9, 0xdb)) return {Type::Text, 0, take(takeBigEndian(1U << (tag - 0xd9)))};
  if (within(0xdc, 0xdd)) return {Type::Array, takeBigEndian(2U << (tag - 0xdc))};
  if (within(0xde, 0xdf)) return {Type::Map, takeBigEndian(2U << (tag - 0xde))};

  if (within(0xc4, 0xc6)) take(takeBigEndian(1U << (tag - 0xc4)));      // binary
  if (within(0xc7, 0xc9)) take(takeBigEndian(1U << (tag - 0xc7)) + 1);  // extension
  if (within(0xca, 0xcb)) take(4U << (tag - 0xca));                     // floating point
  if (within(0xd4, 0xd8)) take((1U << (tag - 0xd4)) + 1);               // extension of a fixed size
  return {};
}

void MessagePack::skipChildren(Token token) {
  for (uint64_t left = 0; !isDamaged_; left--) {
    if (token.type == Type::Array) left += token.value;
    if (token.type == Type::Map) left += 2 * token.value;
    if (left == 0) return;
    token = next();
  }
}

MessagePack::Token MessagePack::nextOf(Type type) {
  const Token token = next();
  if (token.type == type) return token;
  skipChildren(token);
  return {};
}

std::string_view MessagePack::text() { return nextOf(Type::Text).bytes; }

uint64_t MessagePack::number() { return nextOf(Type::Number).value; }

void MessagePack::skip() { skipChildren(next()); }

}  // namespace hipx::gpu::elf

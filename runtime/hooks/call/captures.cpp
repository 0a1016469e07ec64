#include "hooks/call/captures.h"

#include <algorithm>

#include "common/guarded_memory.h"
#include "common/page.h"

namespace hipx::hooks {
namespace {

bool belongsTo(const Capture& capture, Moment moment) {
  return (capture.afterCall != 0) == (moment == Moment::AfterCall);
}

size_t limitOf(const Capture& capture) {
  // An output buffer need not end in a zero byte, so less of it is read.
  if (capture.elementSize == 0) return capture.afterCall != 0 ? kMaxCapturedArray : kMaxCapturedText;
  if (capture.countSize == 0) return capture.elementSize;
  return std::max<size_t>(1, kMaxCapturedArray / capture.elementSize) * capture.elementSize;
}

uint32_t copyPointee(char* out, const Function& function, const Capture& capture, const char* arguments) {
  const char* pointer = nullptr;
  std::memcpy(&pointer, arguments + capture.pointerOffset, sizeof pointer);
  if (pointer == nullptr) return kNotCaptured;
  if (function.added != nullptr && !function.underLocks && isOnDevice(pointer)) return kNotCaptured;
  if (capture.elementSize == 0) return static_cast<uint32_t>(readTextGuarded(out, pointer, limitOf(capture)));
  size_t bytes = capture.elementSize;
  if (capture.countSize != 0) {
    uint64_t count = 0;
    std::memcpy(&count, arguments + capture.countOffset, capture.countSize);
    bytes *= std::min<uint64_t>(count, limitOf(capture) / capture.elementSize);
  }
  return readGuarded(out, pointer, bytes) ? static_cast<uint32_t>(bytes) : kNotCaptured;
}

}  // namespace

size_t capturedBytesLimit(const Function& function, Moment moment) {
  size_t bytes = 0;
  for (size_t i = 0; i < function.captureCount; i++) {
    if (belongsTo(function.captures[i], moment))
      bytes += sizeof(uint32_t) + paddedTo4(limitOf(function.captures[i]));
  }
  return bytes;
}

char* writeCaptures(char* out, const Function& function, const char* arguments, Moment moment,
                    bool succeeded) {
  for (size_t i = 0; i < function.captureCount; i++) {
    if (!belongsTo(function.captures[i], moment)) continue;
    char* bytes = out + sizeof(uint32_t);
    const uint32_t length =
        succeeded ? copyPointee(bytes, function, function.captures[i], arguments) : kNotCaptured;
    std::memcpy(out, &length, sizeof length);
    out = length == kNotCaptured ? bytes : std::fill_n(bytes + length, paddedTo4(length) - length, 0);
  }
  return out;
}

bool hasSucceeded(const Function& function, const hipx_call& call) {
  if (function.returnsStatus) return resultOf<int>(call) == 0;
  return function.added == nullptr || function.added->hasFailed == nullptr ||
         function.added->hasFailed(&call) == 0;
}

}  // namespace hipx::hooks

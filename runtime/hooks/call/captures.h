// Copies what a call's pointer arguments lead to, so that a record of it has the values as they were.
//
// Each of a function's captures for that moment gives a uint32_t length, then that many bytes, padded to 4.
// A null or unreadable pointer, or an output of a call that failed, gives the length kNotCaptured.
#pragma once

#include "hooks/function.h"

namespace hipx::hooks {

constexpr uint32_t kNotCaptured = 0xffffffff;
constexpr size_t kMaxCapturedText = size_t{64} << 10;
constexpr size_t kMaxCapturedArray = size_t{4} << 10;

enum class Moment : bool { BeforeCall, AfterCall };

// The most that writeCaptures can write for this function.
size_t capturedBytesLimit(const Function& function, Moment moment);

// `arguments` are laid out as the function's struct. Returns the end of what it wrote.
char* writeCaptures(char* out, const Function& function, const char* arguments, Moment moment,
                    bool succeeded);

// A library's pointer can be to either kind of memory, as rocBLAS's alpha is. The host can often read the
// GPU's, but slowly, and managed memory would move. Supplied by the platform.
bool isOnDevice(const void* pointer);

// False for a HIP or HSA status other than success, and for what an added library's notes call a failure.
bool hasSucceeded(const Function& function, const hipx_call& call);

}  // namespace hipx::hooks

// A library above HIP. Its header is C++, as hipBLASLt's is.
#pragma once

#include <cstdint>

extern "C" {

enum scaler_kind : uint8_t { scaler_plain, scaler_cleared };

// `factor` may be the host's or the device's.
int scaler_scale(float* data, int count, const float* factor, scaler_kind kind);
}

// What hipx asks of the program's streams. None of it changes the last error or disturbs a capture.
#pragma once

#include "gpu/operations.h"

namespace hipx::gpu {

bool isCapturing(Stream stream);

// Until all that a new operation on the stream would wait for has ended. Returns a hipError_t.
int waitForStream(Stream stream);

// Makes a device the thread's current one for as long as it lives. Calls must be hidden meanwhile.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  ~CurrentDevice();
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;

 private:
  int previous_ = -1;  // if it was another
};

}  // namespace hipx::gpu

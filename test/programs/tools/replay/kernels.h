#pragma once

#include <hip/hip_runtime.h>

struct Node {
  Node* next;
  int value;
};

struct __attribute__((packed)) Packed {
  char tag;
  int* values;
};

/* AQL packets on their way from the program's queues to a GPU. */
#pragma once

#include "common.h"

/** So that a packet and its additions fit the smallest queue, which has 64 places. */
enum { HIPX_MAX_ADDED_PACKETS = 32 };

typedef struct hipx_packet_event {
  uint32_t size;
  /** The listener sets this to 1, or its changes and additions are dropped. */
  uint32_t completed;
  /** The listener may rewrite it. */
  uint64_t packet[8];
  /** An hsa_queue_t. */
  void* queue;
  uint64_t agent;
  /** The HIP launch, copy or fill that made the packet, or 0. */
  uint64_t call_id;
  /** The thread that wrote it, which need not be the listener's. */
  int32_t thread;
  /** HIP's ordinal, or -1. */
  int32_t device;
} hipx_packet_event;

/** The listener runs under the queue's lock: it must not call HIP, nor wait for that queue. */
HIPX_API hipx_handle hipx_on_packet(const hipx_listener* listener);

/** From the listener: adds a packet of 64 bytes before or after the program's. */
HIPX_API int hipx_add_packet(hipx_packet_event* event, const void* packet, int after);

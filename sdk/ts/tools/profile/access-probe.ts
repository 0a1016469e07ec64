// What the profile measures of each access, on the GPU.
import type { Figure } from './figures.js';

/** The counters of one instruction, in the order in which the probe has them. */
export const ACCESS_FIGURES = [
  'globalBytes',
  'ldsBytes',
  'scratchBytes',
  'segments',
  'leastSegments',
  'bankConflicts',
] as const satisfies readonly Figure[];

export const ACCESS_PROBE = `
  struct Counters {
    uint64_t bytes[3], segments, leastSegments, bankConflicts;
  };

  __device__ __forceinline__ void add(uint64_t& counter, uint32_t amount) {
    if (amount != 0 && hipx::isFirstLane()) atomicAdd(&counter, amount);
  }

  // Only at the end of a buffer do the lanes' sizes differ.
  __device__ __forceinline__ uint32_t sumOfSizes(uint32_t bytes) {
    uint32_t sum = 0;
    for (uint32_t size; hipx::ballot(bytes != 0) != 0; bytes = bytes == size ? 0 : bytes) {
      size = __builtin_amdgcn_readlane(bytes, __builtin_ctzll(hipx::ballot(bytes != 0)));
      sum += size * __popcll(hipx::ballot(bytes == size));
    }
    return sum;
  }

  // No access is larger than a segment, so each lane has one or two. Segments 256 GiB apart are taken as one.
  __device__ __forceinline__ uint32_t countSegments(uint64_t address, uint32_t bytes) {
    const uint32_t first = address / 64, last = (address + bytes - 1) / 64;
    uint32_t count = 0;
    for (uint64_t firsts = hipx::activeLanes(), lasts = firsts; (firsts | lasts) != 0; count++) {
      const uint32_t segment = firsts != 0 ? __builtin_amdgcn_readlane(first, __builtin_ctzll(firsts))
                                           : __builtin_amdgcn_readlane(last, __builtin_ctzll(lasts));
      firsts &= ~hipx::ballot(first == segment);
      lasts &= ~hipx::ballot(last == segment);
    }
    return count;
  }

  // LDS serves 128 bytes in a cycle, to neighbouring lanes. Different places in one bank take a further cycle each.
  __device__ __forceinline__ uint32_t countConflicts(uint32_t address, uint32_t bytes, bool isAtomic) {
    const uint32_t widthBits = hipx::first(bytes) <= 4 ? 2 : hipx::first(bytes) <= 8 ? 3 : 4;
    const uint32_t bankBits = 7 - widthBits, groupSize = 1 << bankBits, place = address >> widthBits;
    const uint64_t firstGroup = (uint64_t{1} << groupSize) - 1;
    const auto narrow = [&](uint64_t lanes, uint32_t from, uint32_t end) {
      for (uint32_t bit = from; bit < end; bit++) {
        const bool isSet = place >> bit & 1;
        lanes &= hipx::ballot(isSet) ^ (isSet ? 0 : ~uint64_t{0});
      }
      return lanes;
    };
    const uint64_t sameBank = narrow(hipx::activeLanes() & firstGroup << (hipx::lane() & -groupSize), 0, bankBits);
    if (hipx::ballot(__popcll(sameBank) > 1) == 0) return 0;
    // Lanes that read or write one place share its cycle, but atomic operations take turns.
    const uint64_t samePlace = narrow(sameBank, bankBits, 16 - widthBits);
    const uint64_t leaders = hipx::ballot(isAtomic || __builtin_ctzll(samePlace) == hipx::lane());
    const uint32_t cycles = __popcll(sameBank & leaders);
    uint32_t conflicts = 0;
    for (uint32_t cycle = 1; hipx::ballot(cycles > cycle) != 0; cycle++) {
      for (uint64_t waiting = hipx::ballot(cycles > cycle); waiting != 0; conflicts++)
        waiting &= ~(firstGroup << (__builtin_ctzll(waiting) & -groupSize));
    }
    return conflicts;
  }

  HIPX_PROBE void measure(hipx::Access access, Counters* counters) {
    if (access.space == hipx::Space::Global) {
      const uint32_t bytes = sumOfSizes(access.bytes), segments = countSegments(access.address, access.bytes);
      add(counters->bytes[0], bytes);
      add(counters->segments, segments);
      add(counters->leastSegments, min(segments, (bytes + 63) / 64));
    } else if (access.space == hipx::Space::Lds) {
      add(counters->bytes[1], access.bytes * __popcll(hipx::activeLanes()));
      add(counters->bankConflicts, countConflicts(access.address, access.bytes, access.kind == hipx::Kind::Atomic));
    } else {
      add(counters->bytes[2], access.bytes * __popcll(hipx::activeLanes()));
    }
  }`;

// Watches what the waves of a block do to its LDS and at its barriers. For as long as it runs, a block holds a slot in
// the GPU's memory, with a cell for each word of LDS.
const SLOTS = 128;
const MAX_LDS_BYTES = 2 ** 16;
const [HEADER_BYTES, CELL_BYTES] = [64, 24];
const SLOT_BYTES = HEADER_BYTES + (CELL_BYTES * MAX_LDS_BYTES) / 4;

export const BYTES_OF_SLOTS = SLOTS * SLOT_BYTES;

export const BLOCKS = `
  // Each byte of the word has a byte in each half of the state. That of the lower half has the first wave that reached it
  // since the last barrier, and above that a bit for reads, one for writes and one for atomic operations. That of the upper
  // half has a bit for "more waves than one", one for "ever written", and six bits of the epoch.
  struct Cell {
    uint64_t state;
    // What the epoch's stores have put there. Each byte of the upper half has a bit for "stored", one for "they differ",
    // and the epoch.
    uint64_t stored;
    uint32_t lastSites[2];  // of a read, and of a write
  };
  constexpr uint32_t kEachByte = 0x01010101, kEpochBits = 0xfc * kEachByte;
  constexpr uint32_t kRead = 0x20, kWrite = 0x40, kAtomic = 0x80;

  struct Slot {
    uint64_t owner;
    uint32_t waves;
    uint32_t isOutOfStep;  // its waves have met at different barriers, so further findings would only follow from that
    uint64_t firstToLeave;  // the epoch, and below it the thread
    uint64_t barriers[2];   // for even and odd epochs: the epoch, and below it the inverted site
    uint64_t unused[3];
    Cell cells[${MAX_LDS_BYTES / 4}];
  };
  static_assert(sizeof(Slot) == ${SLOT_BYTES});

  // The wave's values. An epoch counts barriers. A lane has worked once it has used LDS or stored anything: one that
  // returns before that need not reach a barrier. The others take two values each.
  enum { kWave, kEpoch, kMissedSite, kSlot, kWorked = 5, kMissed = 7 };

  template <int Index>
  HIPX_INLINE uint64_t pair() { return hipx::waveValue<Index>() | uint64_t{hipx::waveValue<Index + 1>()} << 32; }

  template <int Index>
  HIPX_INLINE void setPair(uint64_t value) {
    hipx::setWaveValue<Index>(value);
    hipx::setWaveValue<Index + 1>(value >> 32);
  }

  HIPX_INLINE Slot* ownSlot() { return at<Slot>(pair<kSlot>()); }
  HIPX_INLINE bool hasOwnLane(uint64_t lanes) { return lanes >> hipx::lane() & 1; }
  HIPX_INLINE uint32_t packedThread() { return threadIdx.x | threadIdx.y << 10 | threadIdx.z << 20; }
  HIPX_INLINE uint32_t nextEpoch() { return ((hipx::waveValue<kEpoch>() | ~kEpochBits) + 1) & kEpochBits; }

  HIPX_INLINE void noteWork(bool isWork) {
    if (const uint64_t lanes = hipx::ballot(isWork)) setPair<kWorked>(pair<kWorked>() | lanes);
  }

  // The lowest bit of each byte that has one of the three flags.
  HIPX_INLINE uint32_t flagged(uint32_t bytes) { return (bytes >> 5 | bytes >> 6 | bytes >> 7) & kEachByte; }

  // The same bit for each byte of the word that the access reaches.
  HIPX_INLINE uint32_t bytesIn(uint32_t word, uint32_t start, uint32_t end) {
    return kEachByte << 8 * (max(start, word) - word) & kEachByte >> 8 * (word + 4 - min(end, word + 4));
  }

  HIPX_INLINE uint32_t problemInLds(hipx::Access access, Site* site, uint32_t& otherSite) {
    Slot* slot = ownSlot();
    if (slot == nullptr) return 0;
    const uint32_t epoch = hipx::waveValue<kEpoch>(), wave = hipx::waveValue<kWave>() * kEachByte;
    const bool writes = access.kind != hipx::Kind::Load;
    const bool reads = access.kind != hipx::Kind::Store && site->role != role::exchange;
    // A loop around a compare-and-swap starts with a plain read, and is right. So the two count as the same.
    const uint32_t flag = !writes || site->role == role::compareAndSwap ? kRead
                          : access.kind == hipx::Kind::Store ? kWrite : kAtomic;
    const uint32_t clashing = (kWrite | (kRead | kAtomic) & ~flag) * kEachByte;
    const uint32_t start = access.address, end = start + access.bytes;
    const uint32_t index = blamedIndex(site->index, site->blamesCaller);
    uint32_t what = 0;
#pragma nounroll
    for (uint32_t word = start & ~3; word < end; word += 4) {
      const uint32_t own = bytesIn(word, start, end);
      Cell& cell = slot->cells[word / 4];
      const uint32_t sameKind = kFindsRaces ? atomicExch(&cell.lastSites[flag != kRead], index) : 0;
      uint32_t clashes, low, high;
      for (uint64_t old = load(&cell.state);;) {
        low = old, high = old >> 32;
        if ((high & kEpochBits) != epoch) low = 0, high = epoch | high & 2 * kEachByte;
        const uint32_t used = flagged(low), differs = (((low ^ wave) & 31 * kEachByte) + 31 * kEachByte) >> 5;
        const uint32_t others = (used & differs | high) & own;
        clashes = low & clashing & others * 255;
        const uint64_t next = (low | own * flag | wave & (own & ~used) * 31) |
                              uint64_t{high | others | (writes ? 2 * own : 0)} << 32;
        const uint64_t seen = next == old ? old : atomicCAS(&cell.state, old, next);
        if (seen == old) break;
        old = seen;
      }
      if (kFindsUnwritten && reads && (high & 2 * own) == 0 && what == 0) what = problem::unwrittenLds;
      // Waves that all store the same value, as in "done = 0", leave the same whichever comes first.
      if (kFindsRaces && clashes != 0 && flag == kWrite)
        clashes &= ~(kWrite * kEachByte) | uint32_t(load(&cell.stored) >> 32 & 2 * kEachByte) << 5;
      if (kFindsRaces && clashes != 0) {
        const bool otherWrote = (clashes & ~(kRead * kEachByte)) != 0;
        otherSite = otherWrote == (flag != kRead) ? sameKind : load(&cell.lastSites[otherWrote]);
        what = problem::race;
      }
    }
    return what;
  }`;

/** It runs before the store's guard, so whichever of two waves finds the other there also finds both values here. */
export const NOTE_STORED = `
  HIPX_PROBE void noteStored(hipx::Access access, hipx::Stored stored) {
    Slot* slot = ownSlot();
    const uint32_t start = access.address, end = start + access.bytes, epoch = hipx::waveValue<kEpoch>();
    if (slot == nullptr || access.space != hipx::Space::Lds || access.kind != hipx::Kind::Store) return;
    if (max(start, end) > ${MAX_LDS_BYTES}) return;
    uint32_t* rest = stored.words;
    uint32_t below = 0;
#pragma nounroll
    for (uint32_t word = start & ~3; word < end; word += 4) {
      const uint32_t own = bytesIn(word, start, end), mask = (own << 8) - own;
      const uint32_t value = (uint64_t{rest[0]} << 32 | below) << 8 * (start & 3) >> 32;
      below = rest[0], rest[0] = rest[1], rest[1] = rest[2], rest[2] = rest[3];
      uint64_t* place = &slot->cells[word / 4].stored;
      for (uint64_t old = load(place);;) {
        const uint32_t marks = (old >> 32 & kEpochBits) == epoch ? old >> 32 : epoch;
        const uint32_t change = stored.isKnown ? old ^ value : ~0U;
        const uint32_t changed = (((change & 127 * kEachByte) + 127 * kEachByte | change) >> 7) & marks & own;
        const uint64_t next = (uint32_t(old) & ~mask | value & mask) | uint64_t{marks | own | 2 * changed} << 32;
        const uint64_t seen = atomicCAS(place, old, next);
        if (seen == old) break;
        old = seen;
      }
    }
  }`;

/** The first wave takes a slot and clears it. The others find it by their block's key. */
export const ENTER_BLOCK = `
  HIPX_PROBE void enterBlock(Slot* slots, bool hasBarriers, Site* site, hipx::Channel out) {
    constexpr uint32_t kSlots = ${SLOTS}, kMostTries = 2048 * kSlots;
    const hipx::Dispatch& packet = hipx::dispatch();
    setPair<kSlot>(0), setPair<kWorked>(0), setPair<kMissed>(0);
    hipx::setWaveValue<kEpoch>(0);
    const uint32_t words = min(hipx::first(packet.ldsBytes) + 3, ${MAX_LDS_BYTES}) / 4;
    if (words == 0 && !hasBarriers) return;
    const uint64_t block = blockIdx.x + packet.gridThreads[0] * (blockIdx.y + uint64_t{packet.gridThreads[1]} * blockIdx.z);
    const uint64_t key = hipx::first((2 * block + 1) * 0x9e3779b97f4a7c15 + uint64_t(&packet));
    const bool isFirst = hipx::isFirstLane();
    uint32_t index = key >> 57;
    if (hipx::ballot(packedThread() == 0) != 0) {
      uint32_t tries = 0;
      for (; tries < kMostTries; tries++, index = (index + 1) % kSlots) {
        if (hipx::ballot(isFirst && atomicCAS(&slots[index].owner, 0, key) == 0) != 0) break;
        if (tries % kSlots == kSlots - 1) __builtin_amdgcn_s_sleep(127);
      }
      if (tries < kMostTries) {
        Slot& slot = slots[index];
        slot.isOutOfStep = 0, slot.firstToLeave = ~uint64_t{0}, slot.barriers[0] = slot.barriers[1] = 0;
        const uint32_t lanes = __popcll(hipx::activeLanes());
        for (uint32_t word = hipx::lane(); word < words; word += lanes) slot.cells[word].state = slot.cells[word].stored = 0;
        __threadfence();
      } else if (isFirst) {
        report(site, out, problem::unwatchedBlock, {}, 0);
      }
    }
    __syncthreads();
    for (uint32_t tries = 0; tries < kSlots; tries++, index = (index + 1) % kSlots) {
      if (hipx::first(load(&slots[index].owner)) != key) continue;
      uint32_t wave = 0;
      if (isFirst) wave = atomicAdd(&slots[index].waves, 1);
      hipx::setWaveValue<kWave>(wave);
      setPair<kSlot>(uint64_t(&slots[index]));
      break;
    }
    // No wave may give the slot back before all have been counted.
    __syncthreads();
  }`;

export const LEAVE_BLOCK = `
  HIPX_PROBE void leaveBlock(Site* sites, hipx::Channel out) {
    Slot* slot = ownSlot();
    if (slot == nullptr) return;
    if (kFindsRaces) {
      const uint64_t worked = pair<kWorked>(), missed = pair<kMissed>() & worked;
      const uint64_t epoch = hipx::waveValue<kEpoch>();
      Site* barrier = sites + hipx::waveValue<kMissedSite>();
      if (hasOwnLane(missed)) report(barrier, out, problem::missedBarrier, {}, packedThread());
      if (hipx::lane() + 1 == __ffsll(worked)) atomicMin(&slot->firstToLeave, epoch << 32 | packedThread());
    }
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    if (hipx::isFirstLane() && atomicAdd(&slot->waves, ~0U) == 1) atomicExch(&slot->owner, 0);
  }`;

export const REACH_BARRIER = `
  HIPX_PROBE void reachBarrier(uint32_t index, bool blamesCaller) {
    index = blamedIndex(index, blamesCaller);
    Slot* slot = ownSlot();
    const uint64_t epoch = nextEpoch();
    if (slot != nullptr && hipx::isFirstLane()) atomicMax(&slot->barriers[epoch >> 2 & 1], epoch << 32 | ~index);
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  }`;

/** The GPU pairs a wave's barrier with whichever the others are at, and does not wait for waves that have ended. */
export const PASS_BARRIER = `
  HIPX_PROBE void passBarrier(uint64_t exec, uint32_t index, bool blamesCaller, Site* sites, hipx::Channel out) {
    index = blamedIndex(index, blamesCaller);
    const uint32_t epoch = nextEpoch();
    hipx::setWaveValue<kEpoch>(epoch);
    Slot* slot = ownSlot();
    if (slot == nullptr) return;
    const uint64_t barrier = hipx::first(load(&slot->barriers[epoch >> 2 & 1]));
    const uint64_t left = hipx::first(load(&slot->firstToLeave));
    const uint32_t earliest = ~uint32_t(barrier);
    const uint64_t reached = earliest == hipx::first(index) ? hipx::first(exec) : 0;
    const uint64_t missed = hipx::activeLanes() & ~reached;
    if (barrier >> 32 != epoch || (missed == 0 && left >> 32 >= epoch) || load(&slot->isOutOfStep) != 0) return;
    const uint64_t worked = pair<kWorked>(), earlier = pair<kMissed>();
    if ((missed & ~worked & ~earlier) != 0) {
      setPair<kMissed>(earlier | missed & ~worked);
      hipx::setWaveValue<kMissedSite>(earliest);
    }
    const bool isElsewhere = reached == 0 && hasOwnLane(exec);
    if (isElsewhere) atomicExch(&slot->isOutOfStep, 1);
    const bool isMissing = isElsewhere || hasOwnLane(missed & worked);
    const bool speaksForLeaver = left >> 32 < epoch && hipx::lane() + 1 == __ffsll(reached);
    if (isMissing || speaksForLeaver)
      report(sites + earliest, out, problem::missedBarrier, {}, isMissing ? packedThread() : uint32_t(left));
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  }`;

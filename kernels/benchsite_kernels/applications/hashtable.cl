// A slot is a key and its value side by side, so that a probe costs one memory transaction.
// Each kernel works on keys[start] to keys[end - 1]. `mask` is the number of slots less one.

#define EMPTY 0u

uint home_slot(uint key, uint mask)
{
    key *= 0x9E3779B1u;
    return (key ^ key >> 15) & mask;
}

kernel void insert_keys(global uint *restrict table, uint mask, global const uint *restrict keys,
                        uint start, uint end, global const uint *restrict values)
{
    const uint i = start + get_global_id(0);
    if (i >= end) return;
    const uint key = keys[i], value = values[i - start];
    for (uint slot = home_slot(key, mask);; slot = (slot + 1) & mask) {
        const uint owner = atomic_cmpxchg(&table[2 * slot], EMPTY, key);
        if (owner == EMPTY || owner == key) {
            table[2 * slot + 1] = value;
            return;
        }
    }
}

kernel void look_up_keys(global const uint2 *restrict table, uint mask, global const uint *restrict keys,
                         uint start, uint end, global uint *restrict found)
{
    const uint i = start + get_global_id(0);
    if (i >= end) return;
    const uint key = keys[i];
    uint slot = home_slot(key, mask);
    uint2 entry = table[slot];
    while (entry.x != key && entry.x != EMPTY) {
        slot = (slot + 1) & mask;
        entry = table[slot];
    }
    found[i] = entry.x == key ? entry.y : ABSENT;
}

// The key stays, or the keys that probed past it could not be found.
kernel void delete_keys(global uint *restrict table, uint mask, global const uint *restrict keys,
                        uint start, uint end)
{
    const uint i = start + get_global_id(0);
    if (i >= end) return;
    const uint key = keys[i];
    uint slot = home_slot(key, mask), occupant = table[2 * slot];
    while (occupant != key && occupant != EMPTY) {
        slot = (slot + 1) & mask;
        occupant = table[2 * slot];
    }
    if (occupant == key) table[2 * slot + 1] = ABSENT;
}

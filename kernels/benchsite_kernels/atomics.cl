// Each work-item adds its number `adds` times, to one counter after another.

kernel void add_globally(global uint *counters, global const uint *restrict addends, uint adds)
{
    const uint item = get_global_id(0), addend = addends[item];
    for (uint add = 0; add < adds; add++)
        atomic_add(&counters[(item + add) % COUNTERS], addend);
}

#if COUNTERS == 1
// As a loop, this aborts the compiler of PoCL 3.1.
#define FOR_OWN_COUNTERS(statement) if (get_local_id(0) == 0) { const uint i = 0; statement; }
#else
#define FOR_OWN_COUNTERS(statement) \
    for (uint i = get_local_id(0); i < COUNTERS; i += get_local_size(0)) { statement; }
#endif

#if COUNTERS <= 4096
kernel void add_locally(global uint *counters, global const uint *restrict addends, uint adds)
{
    local uint own[COUNTERS];
    const uint item = get_global_id(0), addend = addends[item];
    FOR_OWN_COUNTERS(own[i] = 0)
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint add = 0; add < adds; add++)
        atomic_add(&own[(item + add) % COUNTERS], addend);
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_OWN_COUNTERS(atomic_add(&counters[i], own[i]))
}
#endif

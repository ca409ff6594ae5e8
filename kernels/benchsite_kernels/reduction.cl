// TYPE is the element type. WIDTH, GROUP (a power of two) and STEPS are described in harness/layout.py.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define VECTOR JOIN(TYPE, WIDTH)

// Each work-group sums one block. The host launches this again on the sums until one is left.
kernel void sum_blocks(global TYPE *restrict sums, global const TYPE *restrict values, uint count)
{
    const uint item = get_local_id(0), first = get_group_id(0) * (WIDTH * GROUP * STEPS);
    TYPE sum = 0;
    if (count - first >= WIDTH * GROUP * STEPS) {
        global const VECTOR *vectors = (global const VECTOR *)(values + first);
        union { VECTOR whole; TYPE lanes[WIDTH]; } total = {(VECTOR)0};
        for (uint step = 0; step < STEPS; step++)
            total.whole += vectors[step * GROUP + item];
        for (uint lane = 0; lane < WIDTH; lane++)
            sum += total.lanes[lane];
    } else {
        for (uint i = first + item; i < count; i += GROUP)
            sum += values[i];
    }

    local TYPE shared[GROUP];
    shared[item] = sum;
    for (uint reach = GROUP / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < reach)
            shared[item] += shared[item + reach];
    }
    if (item == 0)
        sums[get_group_id(0)] = shared[0];
}

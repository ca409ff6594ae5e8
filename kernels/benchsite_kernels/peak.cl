// SCALAR and VECTOR are the types. OPERATION is fma or mad, or undefined for integers.
// `steps` is a multiple of 64.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#ifdef OPERATION
// Eight chains that do not wait for each other: a single one would measure latency, not throughput.
#define STEP                                                    \
    x0 = OPERATION(x0, a, b); x1 = OPERATION(x1, a, b);         \
    x2 = OPERATION(x2, a, b); x3 = OPERATION(x3, a, b);         \
    x4 = OPERATION(x4, a, b); x5 = OPERATION(x5, a, b);         \
    x6 = OPERATION(x6, a, b); x7 = OPERATION(x7, a, b);
#else
// A compiler may fold integer steps of one chain into one, so these chains feed each other in pairs.
#define STEP                                                                \
    x0 = x0 * a + x4; x1 = x1 * a + x5; x2 = x2 * a + x6; x3 = x3 * a + x7; \
    x4 = x4 * b + x0; x5 = x5 * b + x1; x6 = x6 * b + x2; x7 = x7 * b + x3;
#endif
#define FOUR_TIMES(code) code code code code

// On a GPU the loop's own counting takes issue slots from the arithmetic, so turns are long there.
#if STEPS_A_TURN == 64
#define TURN FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(STEP)))
#elif STEPS_A_TURN == 16
#define TURN FOUR_TIMES(FOUR_TIMES(STEP))
#elif STEPS_A_TURN == 4
#define TURN FOUR_TIMES(STEP)
#elif STEPS_A_TURN == 1
#define TURN STEP
#endif

kernel void peak(global VECTOR *restrict out, global const VECTOR *restrict seeds, SCALAR first, SCALAR second,
                 uint steps)
{
    const VECTOR a = first, b = second, seed = seeds[get_global_id(0)];
    VECTOR x0 = seed, x1 = seed + 1, x2 = seed + 2, x3 = seed + 3;
    VECTOR x4 = seed + 4, x5 = seed + 5, x6 = seed + 6, x7 = seed + 7;
    for (uint step = 0; step < steps; step += STEPS_A_TURN) {
        TURN
    }
    out[get_global_id(0)] = ((x0 + x1) + (x2 + x3)) + ((x4 + x5) + (x6 + x7));
}

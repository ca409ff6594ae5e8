// An octave is SCALES + 3 levels of `size` x `size` pixels. Beyond the border, each repeats its last pixel.
// A keypoint is, from the top bit down: its strength, its level (2 bits), and its row and column in the tile.
// Descriptors are stored bin by bin, `stride` apart, which is how matching reads them.

#define TILE 32
#define BINS 128
#define DIFFERENCES (SCALES + 2)
#define PRAGMA(text) _Pragma(#text)
#define UNROLL(times) PRAGMA(unroll times)

#define WEIGHTED(a, b, c, d, e, f, g, h, i) \
    (w0 * (a + i) + w1 * (b + h) + w2 * (c + g) + w3 * (d + f) + w4 * e)

// An item blurs 8 columns of BLUR_ROWS rows. The last nine rows, blurred across, stay in its registers.
// Level 0 comes from the image, and any other from the level before.
kernel void blur(global ushort8 *restrict levels, global const ushort8 *restrict source,
                 global const uint *restrict weights, int level, int size)
{
    const int x = get_global_id(0), top = get_global_id(1) * BLUR_ROWS, vectors = size / 8;
    if (x >= vectors) return;
    levels += level * size * vectors + x;
    source += max(level - 1, 0) * size * vectors + x;
    weights += 9 * level;
    const uint w0 = weights[0], w1 = weights[1], w2 = weights[2], w3 = weights[3], w4 = weights[4];

    uint8 r0, r1 = 0, r2 = 0, r3 = 0, r4 = 0, r5 = 0, r6 = 0, r7 = 0, r8 = 0;
    UNROLL(BLUR_UNROLL)
    for (int row = -8; row < BLUR_ROWS; row++) {
        global const ushort8 *here = source + clamp(top + row + 4, 0, size - 1) * vectors;
        const ushort8 middle = *here;
        const ushort4 before = x > 0 ? ((global const ushort4 *)here)[-1] : middle.s0000;
        const ushort4 after = x < vectors - 1 ? ((global const ushort4 *)here)[2] : middle.s7777;
        const uint16 p = convert_uint16((ushort16)(before, middle, after));
        r0 = r1, r1 = r2, r2 = r3, r3 = r4, r4 = r5, r5 = r6, r6 = r7, r7 = r8;
        r8 = WEIGHTED(p.s01234567, p.s12345678, p.s23456789, p.s3456789a, p.s456789ab, p.s56789abc,
                      p.s6789abcd, p.s789abcde, p.s89abcdef);
        if (row >= 0)
            levels[(top + row) * vectors] =
                convert_ushort8((WEIGHTED(r0, r1, r2, r3, r4, r5, r6, r7, r8) + 32768) >> 16);
    }
}

// Level SCALES has twice the blur of level 0, so every other pixel of it starts the next octave.
kernel void halve(global ushort8 *restrict levels, global const ushort16 *restrict larger, int size)
{
    const int x = get_global_id(0), y = get_global_id(1), vectors = size / 8;
    if (x < vectors) levels[y * vectors + x] = larger[(SCALES * 2 * size + 2 * y) * vectors + x].even;
}

#define MAX3(a, b, c) max(max(a, b), c)
#define MIN3(a, b, c) min(min(a, b), c)

// A group of TILE x 4 finds the strongest extremum of a tile. The differences never reach global memory.
kernel void find_keypoints(global uint *restrict keypoints, global const ushort *restrict levels, int size, int first)
{
    local short differences[DIFFERENCES][TILE + 2][TILE + 2];
    local uint strongest;
    const int column = get_local_id(0), item = get_local_id(1) * TILE + column;
    const int tile_x = (int)get_global_id(0) / TILE, tile_y = (int)get_global_id(1) / 4;
    const int left = tile_x * TILE, top = tile_y * TILE;
    if (item == 0) strongest = 0;
    for (int i = item; i < (TILE + 2) * (TILE + 2); i += 4 * TILE) {
        const int y = i / (TILE + 2), x = i % (TILE + 2);
        const int pixel = clamp(top + y - 1, 0, size - 1) * size + clamp(left + x - 1, 0, size - 1);
#pragma unroll
        for (int d = 0; d < DIFFERENCES; d++)
            differences[d][y][x] = levels[pixel + (d + 1) * size * size] - levels[pixel + d * size * size];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Going down a column, the range of each row's 3 x 3 values serves three pixels. A lane is a scale.
    const int start = get_local_id(1) * (TILE / 4);
    int4 high_above = 0, high_level = 0, low_above = 0, low_level = 0, centre = 0;
    int best = 0;
    for (int row = -2; row < TILE / 4; row++) {
#define LAYERS(x) (int8)(AT(0, x), AT(1, x), AT(2, x), AT(3, x), AT(4, x), 0, 0, 0)
#define AT(d, x) (int)differences[d][start + row + 2][column + x]
        const int8 west = LAYERS(0), middle = LAYERS(1), east = LAYERS(2);
        const int8 high = MAX3(west, middle, east), low = MIN3(west, middle, east);
        const int4 high_below = MAX3(high.s0123, high.s1234, high.s2345);
        const int4 low_below = MIN3(low.s0123, low.s1234, low.s2345);
        const int4 extreme = (centre == MAX3(high_above, high_level, high_below)) |
                             (centre == MIN3(low_above, low_level, low_below));
        const int4 place = (int4)(1, 2, 3, 0) << 10 | ((start + row) * TILE + column);
        const int4 found = extreme & (max(centre, -centre) << 12 | place);
        if (row >= 0) best = max(best, MAX3(found.s0, found.s1, found.s2));
        high_above = high_level, high_level = high_below;
        low_above = low_level, low_level = low_below;
        centre = middle.s1234;
    }
    if (best) atomic_max(&strongest, (uint)best);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) keypoints[first + tile_y * (size / TILE) + tile_x] = strongest;
}

#define PIXEL(x, y) (int)levels[clamp(y, 0, size - 1) * size + clamp(x, 0, size - 1)]

// A group of BINS items sorts the gradients of 16 x 16 pixels into 4 x 4 cells of 8 directions.
kernel void describe(global const uint *restrict keypoints, global const ushort *restrict levels, int size, int first,
                     global float *restrict descriptors, global float *restrict norms, int stride)
{
    local uint histogram[BINS], peak, norm;
    const int tile_x = (int)get_global_id(0) / BINS, tile_y = get_global_id(1);
    const int item = get_local_id(0), index = first + tile_y * (size / TILE) + tile_x;
    const int point = keypoints[index];
    const int left = tile_x * TILE + (point & 31) - 8, top = tile_y * TILE + (point >> 5 & 31) - 8;
    levels += (point >> 10 & 3) * size * size;
    histogram[item] = 0;
    if (item == 0) peak = norm = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = item; i < 16 * 16; i += BINS) {
        const int x = left + i % 16, y = top + i / 16, cell = i / 64 * 4 + i % 16 / 4;
        const int across = PIXEL(x + 1, y) - PIXEL(x - 1, y), down = PIXEL(x, y + 1) - PIXEL(x, y - 1);
        const int octant = 4 * (down < 0) + 2 * (across < 0) + (abs(down) > abs(across));
        atomic_add(&histogram[8 * cell + octant], abs(across) + abs(down));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&peak, histogram[item]);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint value = histogram[item] * 255 / max(peak, 1u);
    descriptors[item * stride + index] = value;
    atomic_add(&norm, value * value);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) norms[index] = norm;
}

#define EACH_OF_8(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7)

// An item compares 8 queries with its share of the candidates, 8 at a time: 64 multiply-adds for 16 values
// loaded. A score is the squared distance less the query's norm. All are whole and below 2^24, so exact.
kernel void match_shares(global float8 *restrict scores, global int8 *restrict indices,
                         global const float8 *restrict queries, global const float8 *restrict candidates,
                         global const float *restrict norms, int stride, int shares)
{
    const int own = get_global_id(0), share = get_global_id(1), blocks = stride / 8;
    float8 best = INFINITY;
    int8 nearest = 0;
    for (int block = share; block < blocks; block += shares) {
#define DECLARE(j) float8 dot##j = 0;
        EACH_OF_8(DECLARE)
#pragma unroll 4
        for (int bin = 0; bin < BINS; bin++) {
            const float8 query = queries[bin * blocks + own], candidate = candidates[bin * blocks + block];
#define ACCUMULATE(j) dot##j += query * candidate.s##j;
            EACH_OF_8(ACCUMULATE)
        }
#define KEEP_NEARER(j)                                               \
    {                                                                \
        const float8 score = norms[8 * block + j] - 2 * dot##j;      \
        nearest = score < best ? (int8)(8 * block + j) : nearest;    \
        best = score < best ? score : best;                          \
    }
        EACH_OF_8(KEEP_NEARER)
    }
    scores[share * blocks + own] = best;
    indices[share * blocks + own] = nearest;
}

kernel void merge_shares(global int2 *restrict matches, global const float *restrict scores,
                         global const int *restrict indices, global const float *restrict norms, int shares,
                         int stride, int count)
{
    const int query = get_global_id(0);
    if (query >= count) return;
    float best = INFINITY;
    int nearest = 0;
    for (int share = 0; share < shares; share++) {
        const float score = scores[share * stride + query];
        const int index = indices[share * stride + query];
        if (score < best || (score == best && index < nearest)) best = score, nearest = index;
    }
    matches[query] = (int2)(nearest, (int)(best + norms[query]));
}

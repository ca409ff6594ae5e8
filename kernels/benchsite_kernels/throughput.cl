#define TILE 16

// c (side x side) = a (side x depth) times b (depth x side), in local tiles that are padded with zeros.
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void tiled_product(global float *restrict c, global const float *restrict a, global const float *restrict b,
                   uint side, uint depth)
{
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const uint x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (uint start = 0; start < depth; start += TILE) {
        a_tile[y][x] = row < side && start + x < depth ? a[(size_t)row * depth + start + x] : 0;
        b_tile[y][x] = column < side && start + y < depth ? b[(size_t)(start + y) * side + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < side && column < side)
        c[row * side + column] = sum;
}

// An element moves 32 bytes and a turn does 32 operations, so WORK turns are WORK operations a byte.
kernel void madds(global float4 *restrict out, global const float4 *restrict in, float factor, float addend)
{
    const float4 seed = in[get_global_id(0)];
    float4 x0 = seed, x1 = seed + 1, x2 = seed + 2, x3 = seed + 3;
#pragma unroll 16
    for (uint turn = 0; turn < WORK; turn++) {
        x0 = x0 * factor + addend;
        x1 = x1 * factor + addend;
        x2 = x2 * factor + addend;
        x3 = x3 * factor + addend;
    }
    out[get_global_id(0)] = (x0 + x1) + (x2 + x3);
}

// A work-item keeps ITEM_ROWS x 32 sums in vector registers, and walks once down its strip of b.
kernel void multiply(global float16 *restrict c, global const float *restrict a,
                     global const float16 *restrict b, int n)
{
    const int row = get_global_id(1) * ITEM_ROWS, column = get_global_id(0) * 2, stride = n / 16;
    float16 left[ITEM_ROWS], right[ITEM_ROWS];
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i++)
        left[i] = right[i] = 0;
    for (int k = 0; k < n; k++) {
        const float16 b_left = b[k * stride + column], b_right = b[k * stride + column + 1];
#pragma unroll
        for (int i = 0; i < ITEM_ROWS; i++) {
            const float factor = a[(row + i) * n + k];
            left[i] += factor * b_left;
            right[i] += factor * b_right;
        }
    }
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i++) {
        c[(row + i) * stride + column] = left[i];
        c[(row + i) * stride + column + 1] = right[i];
    }
}

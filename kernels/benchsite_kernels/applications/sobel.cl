// An item filters 16 columns of ROWS rows, so it loads each row once and keeps it for the next two.
// Beyond the border, the image repeats its last pixel.

typedef struct {
    float16 smooth, slope;
} Row;

Row filter_row(global const uint4 *restrict image, int x, int y, int vectors, int height)
{
    global const uint4 *here = image + (size_t)clamp(y, 0, height - 1) * vectors + x;
    global const uchar *pixels = (global const uchar *)here;
    const float16 middle = convert_float16(as_uchar16(*here));
    float16 left = middle.s00123456789abcde, right = middle.s123456789abcdeff;
    if (x > 0) left.s0 = pixels[-1];
    if (x < vectors - 1) right.sf = pixels[16];
    const Row row = {left + 2 * middle + right, right - left};
    return row;
}

kernel void sobel(global uint4 *restrict edges, global const uint4 *restrict image, int vectors, int height)
{
    const int x = get_global_id(0), top = get_global_id(1) * ROWS;
    if (x >= vectors) return;
    Row above = filter_row(image, x, top - 1, vectors, height);
    Row level = filter_row(image, x, top, vectors, height);
    for (int y = top; y < min(top + ROWS, height); y++) {
        const Row below = filter_row(image, x, y + 1, vectors, height);
        const float16 across = above.slope + 2 * level.slope + below.slope;
        const float16 down = below.smooth - above.smooth;
        // The sum is exact, and its root is further from a tie than sqrt may err: all drivers round alike.
        const int16 magnitude = convert_int16(sqrt(across * across + down * down) + 0.5f);
        edges[(size_t)y * vectors + x] = as_uint4(convert_uchar16(min(magnitude, (int16)255)));
        above = level;
        level = below;
    }
}

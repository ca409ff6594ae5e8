// A 3 x 3 box blur. The input has a border of one pixel.
kernel void blur(global float *restrict output, global const float *restrict input, int side)
{
    const size_t x = get_global_id(0), y = get_global_id(1);
    global const float *above = input + y * (side + 2) + x;
    global const float *level = above + side + 2;
    global const float *below = level + side + 2;
    float sum = above[0] + above[1] + above[2];
    sum += level[0] + level[1] + level[2];
    sum += below[0] + below[1] + below[2];
    output[y * side + x] = sum * (1.0f / 9);
}

kernel void invert(global float *restrict output, global const float *restrict input)
{
    const size_t i = get_global_id(0);
    output[i] = 1 - input[i];
}

// Takes time and nothing else. The result is never large, which the compiler cannot know.
kernel void spin(global float *out, uint steps)
{
    float x = get_global_id(0) & 1;
    for (uint step = 0; step < steps; step++)
        x = x * x - 1.5f;
    if (x > 4)
        *out = x;
}

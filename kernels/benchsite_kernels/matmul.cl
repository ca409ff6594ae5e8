// The textbook product of two n x n matrices. It is left untuned to show what the compiler makes of it.
kernel void NAME(global float *restrict c, global const float *restrict a, global const float *restrict b, int n)
{
    const int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

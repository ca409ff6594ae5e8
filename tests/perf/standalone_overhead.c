/* The API-overhead benchmarks as an ordinary OpenCL program, with no Python in the process.
 *
 * Usage: standalone_overhead DEVICE submit in-order|out-of-order
 *        standalone_overhead DEVICE copy host|device host|device COPIES
 * Prints the median in microseconds. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { KERNELS = 10, BYTES = 1024, MOST = 1 << 20 };

static const char *SOURCE =
    "kernel void copy_slot(uint slot, global const int *source, global int *target)"
    "{ target[slot] = source[slot]; }";

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem source, target;
static _Alignas(4096) char host[BYTES];
static int from_host, to_host, copies;

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(1);
    }
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static double submit(void)
{
    const size_t one = 1;
    double started = microseconds();
    for (cl_uint slot = 0; slot < KERNELS; slot++) {
        check(clSetKernelArg(kernel, 0, sizeof slot, &slot));
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    }
    double elapsed = microseconds() - started;
    check(clFinish(queue));
    return elapsed;
}

static double copy(void)
{
    double started = microseconds();
    for (int done = 0; done < copies; done++)
        check(from_host ? clEnqueueWriteBuffer(queue, target, CL_FALSE, 0, BYTES, host, 0, NULL, NULL)
              : to_host ? clEnqueueReadBuffer(queue, source, CL_FALSE, 0, BYTES, host, 0, NULL, NULL)
                        : clEnqueueCopyBuffer(queue, source, target, 0, 0, BYTES, 0, NULL, NULL));
    check(clFinish(queue));
    return microseconds() - started;
}

static int ascending(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static double median_over(double (*once)(void), double duration)
{
    static double times[MOST];
    size_t count = 0;
    double end = microseconds() + duration;
    do
        times[count++] = once();
    while (count < MOST && microseconds() < end);
    qsort(times, count, sizeof *times, ascending);
    return times[count / 2];
}

int main(int argc, char **argv)
{
    int submitting = argc == 4 && !strcmp(argv[2], "submit");
    if (!submitting && argc != 6) {
        fputs("see the top of standalone_overhead.c for the arguments\n", stderr);
        return 2;
    }
    cl_int status;
    cl_platform_id platform;
    cl_device_id devices[16];
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 16, devices, NULL));
    cl_device_id device = devices[atoi(argv[1])];
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    int unordered = !strcmp(argv[3], "out-of-order");
    queue = clCreateCommandQueue(context, device, unordered ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, &status);
    check(status);
    source = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, host, &status);
    check(status);
    target = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, host, &status);
    check(status);

    if (submitting) {
        cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
        check(status);
        check(clBuildProgram(program, 1, &device, "", NULL, NULL));
        kernel = clCreateKernel(program, "copy_slot", &status);
        check(status);
        check(clSetKernelArg(kernel, 1, sizeof source, &source));
        check(clSetKernelArg(kernel, 2, sizeof target, &target));
    } else {
        from_host = !strcmp(argv[3], "host");
        to_host = !strcmp(argv[4], "host");
        copies = atoi(argv[5]);
    }
    double (*once)(void) = submitting ? submit : copy;
    once();
    median_over(once, 1e5);
    printf("%.3f\n", median_over(once, 3e5));
    return 0;
}

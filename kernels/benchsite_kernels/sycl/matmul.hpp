// The textbook matrix product. It is left untuned to show what the compiler makes of it.
#pragma once

#include "resources.hpp"
#include "sampling.hpp"

inline void expect_product(sycl::buffer<float> &product, const Array<float> &a, const Array<float> &b, size_t n)
{
    sycl::host_accessor actual(product, sycl::read_only);
    for (size_t row = 0; row < n; row++) {
        std::vector<double> sums(n);
        for (size_t k = 0; k < n; k++)
            for (size_t column = 0; column < n; column++)
                sums[column] += double{a[row * n + k]} * b[k * n + column];
        for (size_t column = 0; column < n; column++)
            expect(row * n + column, actual[row * n + column], sums[column], 1e-4);
    }
}

inline Seconds naive_matmul(const sycl::device &device, Clock clock, size_t size, size_t group)
{
    const size_t count = size * size;
    require_memory(device, 3, count * sizeof(float));
    if (group * group > device.get_info<sycl::info::device::max_work_group_size>())
        throw Unsupported("the device has no work-groups of " + std::to_string(group * group));
    auto queue = queue_timed_by(clock, device);
    const auto random = Random::fresh();
    const auto first = on_host<float>(count, [&](size_t i) { return random.fraction(i); });
    const auto second = on_host<float>(count, [&](size_t i) { return random.fraction(count + i); });
    auto left = uploaded(queue, first, count), right = uploaded(queue, second, count);
    auto product = uploaded(queue, on_host<float>(count, [](size_t) { return UNWRITTEN; }), count);
    const sycl::nd_range<2> items({size, size}, {group, group});
    const int n = size;

    const auto launch = [&] {
        return queue.submit([&](sycl::handler &commands) {
            sycl::accessor a(left, commands, sycl::read_only), b(right, commands, sycl::read_only);
            sycl::accessor c(product, commands, sycl::write_only);
            commands.parallel_for(items, [=](sycl::nd_item<2> item) {
                // SYCL's last dimension is OpenCL's first.
                const int row = item.get_global_id(0), column = item.get_global_id(1);
                float sum = 0;
                for (int k = 0; k < n; k++)
                    sum += a[row * n + k] * b[k * n + column];
                c[row * n + column] = sum;
            });
        });
    };
    const auto samples = sample([&] { return seconds_of(clock, launch); });

    expect_product(product, first, second, size);
    return samples;
}

inline void add_matmul(Cases &cases, const sycl::device &device, Clock clock)
{
    const size_t size = device.is_cpu() ? 512 : 1024, group = 8;
    const auto params =
        timed_by(clock, {{"algorithm", "naive"}, {"type", "float32"}, {"size", size}, {"group", group}});
    cases.push_back({"MatMul",
                     params,
                     {"kernel time", "ms", [](double seconds) { return seconds * 1e3; }},
                     [=] { return naive_matmul(device, clock, size, group); }});
}

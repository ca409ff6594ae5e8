// sycl::reduction: its bandwidth, and what a fresh queue and context add to a small one.
#pragma once

#include <numeric>
#include <type_traits>

#include "resources.hpp"
#include "sampling.hpp"

template <typename T, typename Operation> Array<T> terms(size_t count)
{
    const auto random = Random::fresh();
    // Small whole numbers add up exactly in any order, so that even one lost element shows.
    if constexpr (std::is_same_v<Operation, sycl::plus<T>>)
        return on_host<T>(count, [&](size_t i) {
            const int bits = random.bits(i) >> 29;
            return bits < 4 ? bits - 4 : bits - 3;
        });
    else
        return on_host<T>(count, [&](size_t i) { return static_cast<int32_t>(random.bits(i)) / 2; });
}

template <typename T, typename Operation> T reference(const Array<T> &values, size_t count)
{
    return std::accumulate(&values[0] + 1, &values[0] + count, values[0], Operation());
}

template <typename T, typename Operation>
sycl::event submit_reduction(sycl::queue &queue, sycl::buffer<T> &input, sycl::buffer<T> &result)
{
    return queue.submit([&](sycl::handler &commands) {
        sycl::accessor values(input, commands, sycl::read_only);
        const sycl::property_list from_identity{sycl::property::reduction::initialize_to_identity()};
        commands.parallel_for(input.get_range(), sycl::reduction(result, commands, Operation(), from_identity),
                              [=](sycl::id<1> i, auto &total) { total.combine(values[i]); });
    });
}

template <typename T, typename Operation>
Seconds reduce_array(const sycl::device &device, Clock clock, size_t elements)
{
    if (std::is_same_v<T, double>)
        require(device, sycl::aspect::fp64, "double precision");
    require_memory(device, 1, elements * sizeof(T));
    auto queue = queue_timed_by(clock, device);
    const auto values = terms<T, Operation>(elements);
    const T expected = reference<T, Operation>(values, elements);
    auto input = uploaded(queue, values, elements);
    auto result = uploaded(queue, on_host<T>(1, [&](size_t) { return expected / 2 + 1000; }), 1);

    const auto samples = sample([&] {
        if (clock == Clock::host)
            return seconds_of(clock, [&] { return submit_reduction<T, Operation>(queue, input, result); });
        // A reduction may be several kernels, and its event only the last. One end to the next has them all.
        const auto earlier = submit_reduction<T, Operation>(queue, input, result);
        const auto later = submit_reduction<T, Operation>(queue, input, result);
        queue.wait_and_throw();
        return (ended_at(later) - ended_at(earlier)) * 1e-9;
    });

    expect(0, sycl::host_accessor(result, sycl::read_only)[0], expected);
    return samples;
}

inline Seconds reduction_setup(const sycl::device &device, bool fresh, size_t elements)
{
    using Sum = sycl::plus<float>;
    const auto values = terms<float, Sum>(elements);
    const float expected = reference<float, Sum>(values, elements);
    const auto reused = new_queue(device);
    return sample([&] {
        float sum = expected + 1;
        const Stopwatch clock;
        {
            auto queue = fresh ? new_queue(device) : reused;
            sycl::buffer<float> input(static_cast<const float *>(values.get()), sycl::range<1>(elements));
            sycl::buffer<float> result(&sum, sycl::range<1>(1));
            submit_reduction<float, Sum>(queue, input, result);
            queue.wait_and_throw();
        }
        const double seconds = clock.seconds();
        expect(0, sum, expected);
        return seconds;
    });
}

template <typename T, template <typename> typename Operation>
Case reduction_case(const sycl::device &device, Clock clock, const char *operation, const char *type,
                    size_t elements)
{
    return {"Reduction",
            timed_by(clock, {{"operation", operation},
                             {"type", type},
                             {"elements", elements},
                             {"start", "identity"},
                             {"variables", size_t{1}},
                             {"memory", "buffer"}}),
            bandwidth(elements * sizeof(T)),
            [=] { return reduce_array<T, Operation<T>>(device, clock, elements); }};
}

inline void add_reductions(Cases &cases, const sycl::device &device, Clock clock)
{
    const size_t uneven = 4194307;
    cases.push_back(reduction_case<float, sycl::plus>(device, clock, "sum", "float32", size_t{1} << 25));
    cases.push_back(reduction_case<double, sycl::plus>(device, clock, "sum", "float64", uneven));
    cases.push_back(reduction_case<int32_t, sycl::plus>(device, clock, "sum", "int32", uneven));
    cases.push_back(reduction_case<float, sycl::minimum>(device, clock, "min", "float32", uneven));
    cases.push_back(reduction_case<int32_t, sycl::maximum>(device, clock, "max", "int32", uneven));
    cases.push_back(reduction_case<int32_t, sycl::bit_xor>(device, clock, "xor", "int32", uneven));

    const size_t elements = 1024;
    for (const bool fresh : {true, false})
        cases.push_back({"ReductionSetup",
                         {{"context", fresh ? "fresh" : "reused"}, {"elements", elements}},
                         microseconds(),
                         [=] { return reduction_setup(device, fresh, elements); }});
}

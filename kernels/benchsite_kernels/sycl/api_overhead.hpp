// What the runtime's calls cost on the host. With buffers this would time their dependency tracking too.
#pragma once

#include "resources.hpp"
#include "sampling.hpp"

inline Seconds submit_kernel(const sycl::device &device, bool in_order, size_t kernels)
{
    auto queue = in_order ? new_queue(device, {sycl::property::queue::in_order()}) : new_queue(device);
    const auto random = Random::fresh();
    const auto values = on_host<uint32_t>(kernels, [&](size_t i) { return random.bits(i); });
    const auto copied = on_host<uint32_t>(kernels, [&](size_t i) { return ~values[i]; });
    const auto source = on_device(queue, values, kernels), target = on_device(queue, copied, kernels);
    const uint32_t *from = source.get();
    uint32_t *to = target.get();

    const auto samples = sample([&] {
        const Stopwatch clock;
        for (size_t slot = 0; slot < kernels; slot++)
            queue.parallel_for(sycl::nd_range<1>(1, 1), [=](sycl::nd_item<1>) { to[slot] = from[slot]; });
        const double seconds = clock.seconds();
        queue.wait_and_throw();
        return seconds;
    });

    queue.memcpy(copied.get(), to, kernels * sizeof *to).wait_and_throw();
    for (size_t i = 0; i < kernels; i++)
        expect(i, copied[i], values[i]);
    return samples;
}

struct Route {
    std::string source, destination;
};

inline Seconds copy_bytes(const sycl::device &device, const Route &route, size_t size, size_t copies)
{
    auto queue = new_queue(device, {sycl::property::queue::in_order()});
    const auto random = Random::fresh();
    const auto placed = [&](const std::string &place, uint32_t flipped) {
        auto bytes = on_host<uint8_t>(size, [&](size_t i) { return random.bits(i) ^ flipped; });
        return place == "host" ? std::move(bytes) : on_device(queue, bytes, size);
    };
    const auto source = placed(route.source, 0), target = placed(route.destination, 0xFF);

    const auto samples = sample([&] {
        const Stopwatch clock;
        for (size_t copy = 0; copy < copies; copy++)
            queue.memcpy(target.get(), source.get(), size);
        queue.wait_and_throw();
        return clock.seconds();
    });

    const auto arrived = placed("host", 0xFF);
    queue.memcpy(arrived.get(), target.get(), size).wait_and_throw();
    for (size_t i = 0; i < size; i++)
        expect(i, arrived[i], random.bits(i) & 0xFF);
    return samples;
}

inline void add_api_overhead(Cases &cases, const sycl::device &device)
{
    const size_t kernels = 10, size = 1024, copies = 100;
    for (const bool in_order : {true, false})
        cases.push_back({"SubmitKernel",
                         {{"queue", in_order ? "in-order" : "out-of-order"},
                          {"kernels", kernels},
                          {"events", false},
                          {"profiling", false},
                          {"completion", false},
                          {"loop", "c"}},
                         microseconds(),
                         [=] { return submit_kernel(device, in_order, kernels); }});

    for (const bool many : {false, true})
        for (const Route &route : {Route{"host", "device"}, {"device", "host"}, {"device", "device"}}) {
            cases.push_back(
                {many ? "QueueInOrderMemcpy" : "QueueMemcpy",
                 {{"source", route.source}, {"destination", route.destination}, {"size", size}, {"loop", "c"}},
                 microseconds(),
                 [=] { return copy_bytes(device, route, size, many ? copies : 1); }});
            if (many)
                cases.back().params.emplace("copies", copies);
        }
}

// Triad, after each way to initialise its arrays. Whoever touches a page first decides where it lies.
#pragma once

#include "resources.hpp"
#include "sampling.hpp"

// A fused multiply-add rounds once where the reference may round twice.
constexpr double TRIAD_ROUNDING = 1e-6;

// Random values, or one constant.
struct Contents {
    Random random;
    float scale, offset;

    static Contents fresh() { return {Random::fresh(), 1, 0}; }
    static Contents all(float value) { return {{}, 0, value}; }
    float operator()(size_t index) const { return offset + scale * random.fraction(index); }
};

// Four floats to a work-item, as in the triad, so that each page is touched by the core that will use it.
inline void write_in_parallel(sycl::queue &queue, sycl::buffer<float> &buffer, Contents contents)
{
    queue.submit([&](sycl::handler &commands) {
        sycl::accessor values(buffer, commands, sycl::write_only, sycl::no_init);
        commands.parallel_for(sycl::range<1>(buffer.size() / 4), [=](sycl::id<1> item) {
            for (size_t i = 4 * item[0]; i < 4 * item[0] + 4; i++)
                values[i] = contents(i);
        });
    });
}

struct Operand {
    // Declared first, so that it outlives a buffer that uses it.
    Array<float> host;
    sycl::buffer<float> buffer;
};

inline Operand initialised(sycl::queue &queue, const std::string &way, size_t count, Contents contents)
{
    const sycl::range<1> range(count);
    if (way == "host-pointer") {
        auto host = on_host<float>(count, contents);
        sycl::buffer<float> buffer(host.get(), range, {sycl::property::buffer::use_host_ptr()});
        return {std::move(host), buffer};
    }
    sycl::buffer<float> buffer(range);
    if (way == "sequential") {
        sycl::host_accessor values(buffer, sycl::write_only, sycl::no_init);
        for (size_t i = 0; i < count; i++)
            values[i] = contents(i);
    } else if (way == "parallel") {
        write_in_parallel(queue, buffer, contents);
    } else {
        if (way == "touch-then-copy")
            write_in_parallel(queue, buffer, Contents::all(0));
        if (way == "fill-then-copy")
            queue.submit([&](sycl::handler &commands) {
                commands.fill(sycl::accessor(buffer, commands, sycl::write_only, sycl::no_init), 0.0f);
            });
        upload(queue, on_host<float>(count, contents), buffer);
    }
    return {nullptr, buffer};
}

inline Seconds triad(const sycl::device &device, Clock clock, const std::string &way, size_t size)
{
    require_memory(device, 3, size);
    auto queue = queue_timed_by(clock, device);
    const size_t count = size / sizeof(float);
    const sycl::range<1> vectors(count / 4);
    const auto first = Contents::fresh(), second = Contents::fresh();
    const float factor = 2 + Random::fresh().fraction(0);
    auto left = initialised(queue, way, count, first), right = initialised(queue, way, count, second);
    auto result = initialised(queue, way, count, Contents::all(UNWRITTEN));
    auto a4 = left.buffer.reinterpret<sycl::float4>(vectors);
    auto b4 = right.buffer.reinterpret<sycl::float4>(vectors);
    auto out4 = result.buffer.reinterpret<sycl::float4>(vectors);

    const auto launch = [&] {
        return queue.submit([&](sycl::handler &commands) {
            sycl::accessor a(a4, commands, sycl::read_only), b(b4, commands, sycl::read_only);
            sycl::accessor out(out4, commands, sycl::write_only);
            commands.parallel_for(vectors, [=](sycl::id<1> i) { out[i] = a[i] + factor * b[i]; });
        });
    };
    const auto samples = sample([&] { return seconds_of(clock, launch); });

    sycl::host_accessor actual(result.buffer, sycl::read_only);
    for (size_t i = 0; i < count; i++)
        expect(i, actual[i], first(i) + double{factor} * second(i), TRIAD_ROUNDING);
    return samples;
}

inline void add_memory(Cases &cases, const sycl::device &device, Clock clock)
{
    for (const size_t size : device.is_cpu() ? std::vector{128 * MIB} : std::vector{128 * MIB, 1024 * MIB})
        cases.push_back({"StreamMemory",
                         timed_by(clock, {{"operation", "triad"},
                                          {"size", size},
                                          {"contents", "random"},
                                          {"memory", "device"}}),
                         bandwidth(3 * size),
                         [=] { return triad(device, clock, "copy", size); }});

    const size_t size = (device.is_cpu() ? 64 : 256) * MIB;
    for (const char *way :
         {"sequential", "parallel", "copy", "touch-then-copy", "fill-then-copy", "host-pointer"})
        cases.push_back({"FirstTouch",
                         timed_by(clock, {{"initialisation", way}, {"size", size}}),
                         bandwidth(3 * size),
                         [=] { return triad(device, clock, way, size); }});
}

// Checking a device's event times against the host's clock, by the method of harness/clock.py.
#pragma once

#include "resources.hpp"
#include "sampling.hpp"

constexpr double LEAST_SHARE = 0.9, MOST_SHARE = 1.05, SHORTEST_SECONDS = 0.02, LONGEST_SECONDS = 0.1;
constexpr int TRIALS_TO_AGREE = 3, TRIALS_AHEAD = 2, TRIALS_BEHIND = 16;
constexpr int LEAST_WORK = 6, MOST_WORK = 42, MOST_STEPS = 15;

// Takes 2^work steps. The result is never large, which the compiler cannot know.
inline sycl::event spin(sycl::queue &queue, sycl::buffer<float> &result, int work)
{
    const int steps = 1 << std::min(work, MOST_STEPS);
    const sycl::nd_range<1> items((size_t{1} << work) / steps, 1);
    return queue.submit([&](sycl::handler &commands) {
        sycl::accessor out(result, commands, sycl::write_only);
        commands.parallel_for(items, [=](sycl::nd_item<1> item) {
            float x = item.get_global_id(0) & 1;
            for (int step = 0; step < steps; step++)
                x = x * x - 1.5f;
            if (x > 4)
                out[0] = x;
        });
    });
}

// The device's clock if it keeps time with the host's, and otherwise the host's.
inline Clock trusted_clock(const sycl::device &device)
{
    if (!device.has(sycl::aspect::queue_profiling))
        return Clock::host;
    auto queue = queue_timed_by(Clock::device, device);
    sycl::buffer<float> result{sycl::range<1>(1)};
    const auto trial = [&](int work) {
        const Stopwatch clock;
        const auto first = spin(queue, result, work), last = spin(queue, result, work);
        queue.wait_and_throw();
        const double on_host = clock.seconds();
        return std::pair((ended_at(last) - started_at(first)) * 1e-9, on_host);
    };

    const double overhead = std::min({trial(0).second, trial(0).second, trial(0).second});
    int work = LEAST_WORK, ahead = 0, agreeing = 0, behind = 0;
    while (agreeing < TRIALS_TO_AGREE) {
        const auto [on_device, on_host] = trial(work);
        if (on_host - overhead < SHORTEST_SECONDS && work < MOST_WORK) {
            work++, behind = 0;
        } else if (on_device > MOST_SHARE * on_host) {
            ahead++;
        } else if (on_device >= LEAST_SHARE * (on_host - overhead)) {
            agreeing++;
        } else if (on_host - overhead < LONGEST_SECONDS && work < MOST_WORK) {
            work++, behind = 0;
        } else {
            behind++;
        }
        if (ahead == TRIALS_AHEAD || behind == TRIALS_BEHIND)
            return Clock::host;
    }
    return Clock::device;
}

// Clocks, and how timings become samples. The budget is that of harness/sampling.py.
#pragma once

#include <algorithm>
#include <chrono>

#include "case.hpp"

constexpr double WARM_UP_SECONDS = 0.1, SAMPLING_SECONDS = 0.3;
constexpr size_t FEWEST_SAMPLES = 3, MOST_SAMPLES = 20;

class Stopwatch {
    std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();

public:
    double seconds() const
    {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
    }
};

inline int64_t ended_at(sycl::event event)
{
    event.wait_and_throw();
    return event.get_profiling_info<sycl::info::event_profiling::command_end>();
}

inline int64_t started_at(sycl::event event)
{
    return event.get_profiling_info<sycl::info::event_profiling::command_start>();
}

inline double seconds_of(Clock clock, const std::function<sycl::event()> &submit)
{
    const Stopwatch on_host;
    auto event = submit();
    event.wait_and_throw();
    return clock == Clock::host ? on_host.seconds() : (ended_at(event) - started_at(event)) * 1e-9;
}

inline double median(Seconds values)
{
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// `once` does one repetition and gives its seconds. Each sample is the median of a batch.
inline Seconds sample(const std::function<double()> &once)
{
    // The first repetition says nothing about the pace: runtimes compile and place memory on first use.
    once();
    size_t repetitions = 0;
    const Stopwatch warming;
    do {
        once();
        repetitions++;
    } while (warming.seconds() < WARM_UP_SECONDS);
    const double pace = warming.seconds() / repetitions;

    Seconds samples, batch(std::max<size_t>(1, SAMPLING_SECONDS / MOST_SAMPLES / pace));
    const Stopwatch sampling;
    while (samples.size() < FEWEST_SAMPLES ||
           (samples.size() < MOST_SAMPLES && sampling.seconds() < SAMPLING_SECONDS)) {
        std::generate(batch.begin(), batch.end(), once);
        samples.push_back(median(batch));
    }
    return samples;
}

// What a case says about itself, and how its outcome becomes a result of a run document.
#pragma once

#include <functional>
#include <stdexcept>
#include <sycl/sycl.hpp>

#include "json.hpp"

constexpr size_t MIB = size_t{1} << 20;

// Ends a case as skipped. Any other exception ends it as failed.
struct Unsupported : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Param {
    std::string plain, encoded;

    Param(const std::string &value) : plain(value), encoded(json::text(value)) {}
    Param(const char *value) : Param(std::string(value)) {}
    Param(size_t value) : plain(std::to_string(value)), encoded(plain) {}
    Param(bool value) : plain(value ? "true" : "false"), encoded(plain) {}
};

using Params = std::map<std::string, Param>;

// What times the cases that are meant for the device's clock.
enum class Clock { device, host };

// Host times include the launch and the wait, so they must not join a series of the device's times.
inline Params timed_by(Clock clock, Params params)
{
    if (clock == Clock::host)
        params.emplace("timed_by", "host");
    return params;
}

struct Metric {
    std::string name, unit;
    std::function<double(double)> from_seconds;
};

inline Metric microseconds()
{
    return {"time", "us", [](double seconds) { return seconds * 1e6; }};
}

inline Metric bandwidth(size_t bytes)
{
    return {"bandwidth", "GB/s", [=](double seconds) { return bytes / seconds / 1e9; }};
}

using Seconds = std::vector<double>;

struct Case {
    std::string benchmark;
    Params params;
    Metric metric;
    // Returns only once it has verified the output.
    std::function<Seconds()> measure;
    // Raise it when the way of measuring changes.
    std::string version = "1";

    // The collector's label: the benchmark, and the params in alphabetical order.
    std::string label() const
    {
        std::string label = benchmark;
        for (const auto &[name, value] : params)
            label += ' ' + name + '=' + value.plain;
        return label;
    }

    std::string result(const std::string &status, json::Fields outcome = {}) const
    {
        json::Fields encoded;
        for (const auto &[name, value] : params)
            encoded[name] = value.encoded;
        outcome.insert({{"benchmark", json::text(benchmark)},
                        {"params", json::object(encoded)},
                        {"metric", json::text(metric.name)},
                        {"unit", json::text(metric.unit)},
                        {"version", json::text(version)},
                        {"status", json::text(status)}});
        return json::object(outcome);
    }

    std::string run() const
    {
        try {
            std::vector<std::string> samples;
            for (const double seconds : measure()) {
                if (seconds <= 0)
                    throw std::runtime_error("the clock gave an impossible duration of " +
                                             json::number(seconds) + " s");
                samples.push_back(json::number(metric.from_seconds(seconds)));
            }
            return result("ok", {{"samples", json::array(samples)}});
        } catch (const Unsupported &reason) {
            return result("skipped", {{"message", json::text(reason.what())}});
        } catch (const std::exception &failure) {
            return result("failed", {{"message", json::text(failure.what())}});
        }
    }
};

using Cases = std::vector<Case>;

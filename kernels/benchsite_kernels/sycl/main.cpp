// The command line of the SYCL benchmarks. docs/sycl.md describes it.

#include <iostream>

#include "api_overhead.hpp"
#include "clock.hpp"
#include "devices.hpp"
#include "matmul.hpp"
#include "memory.hpp"
#include "reduction.hpp"

namespace {

const char *const USAGE = "usage: benchsite-sycl devices | cases DEVICE | run DEVICE LABEL";

sycl::device device_at(const std::string &index)
{
    const auto devices = sycl::device::get_devices();
    for (size_t i = 0; i < devices.size(); i++)
        if (std::to_string(i) == index)
            return devices[i];
    throw std::invalid_argument("there is no device " + index);
}

Cases cases_of(const sycl::device &device, Clock clock)
{
    Cases cases;
    add_api_overhead(cases, device);
    for (const auto add : {add_memory, add_matmul, add_reductions})
        add(cases, device, clock);
    return cases;
}

std::string answer(const std::vector<std::string> &words)
{
    std::vector<std::string> listed;
    if (words.size() == 1 && words[0] == "devices") {
        for (const auto &device : sycl::device::get_devices())
            listed.push_back(describe(device, listed.size()));
        return json::array(listed);
    }
    if (words.size() == 2 && words[0] == "cases") {
        const auto device = device_at(words[1]);
        for (const auto &each : cases_of(device, trusted_clock(device)))
            listed.push_back(each.result("skipped"));
        return json::array(listed);
    }
    if (words.size() == 3 && words[0] == "run") {
        // The label says which clock, so that every repeat of a case uses the same one.
        for (const auto clock : {Clock::device, Clock::host})
            for (const auto &each : cases_of(device_at(words[1]), clock))
                if (each.label() == words[2])
                    return each.run();
        throw std::invalid_argument("there is no case " + words[2]);
    }
    throw std::invalid_argument(USAGE);
}

} // namespace

int main(int count, char **arguments)
{
    try {
        const auto text = answer({arguments + 1, arguments + count});
        // A line of its own, whatever the driver has printed.
        std::cout << '\n' << text << std::endl;
        return 0;
    } catch (const std::exception &error) {
        std::cerr << error.what() << std::endl;
        return 1;
    }
}

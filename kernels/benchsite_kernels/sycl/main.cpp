// The command line of the SYCL benchmarks. docs/sycl.md describes it.

#include <iostream>

#include "api_overhead.hpp"
#include "devices.hpp"
#include "matmul.hpp"
#include "memory.hpp"
#include "reduction.hpp"

namespace {

const char *const USAGE = "usage: benchsite-sycl devices | cases DEVICE | run DEVICE LABEL";

Cases cases_of(const std::string &index)
{
    const auto devices = sycl::device::get_devices();
    for (size_t i = 0; i < devices.size(); i++)
        if (std::to_string(i) == index) {
            Cases cases;
            for (const auto add : {add_api_overhead, add_memory, add_matmul, add_reductions})
                add(cases, devices[i]);
            return cases;
        }
    throw std::invalid_argument("there is no device " + index);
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
        for (const auto &each : cases_of(words[1]))
            listed.push_back(each.result("skipped"));
        return json::array(listed);
    }
    if (words.size() == 3 && words[0] == "run") {
        for (const auto &each : cases_of(words[1]))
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
